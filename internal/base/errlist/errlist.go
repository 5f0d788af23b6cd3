// Package errlist works on lists of errors, such as the warnings that come with a result.
package errlist

import "slices"

// AppendNew appends each error whose message the list does not have yet.
func AppendNew(list []error, errs ...error) []error {
	for _, err := range errs {
		if !slices.ContainsFunc(list, func(known error) bool { return known.Error() == err.Error() }) {
			list = append(list, err)
		}
	}
	return list
}

// Messages returns the message of each error.
func Messages(list []error) (messages []string) {
	for _, err := range list {
		messages = append(messages, err.Error())
	}
	return messages
}
