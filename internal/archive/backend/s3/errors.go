package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
)

type requestError struct {
	message string
	cause   error
}

func (e *requestError) Error() string { return e.message }

// As gives away the server's answer alone: a broken connection is not the
// closed pipe, or the denied file, that its errno would pass for.
func (e *requestError) As(target any) bool {
	answer, ok := target.(*minio.ErrorResponse)
	return ok && errors.As(e.cause, answer)
}

// explain never quotes an answer's message where that could repeat a credential.
func (b *Bucket) explain(verb, name string, err error) string {
	answer := response(err)
	switch answer.Code {
	case minio.NoSuchBucket:
		return fmt.Sprintf("there is no bucket %s at %s; check the name and AWS_ENDPOINT_URL, or create it", b.bucket, b.endpoint)
	case "InvalidAccessKeyId":
		return fmt.Sprintf("%s does not know the access key; check AWS_ACCESS_KEY_ID or AWS_PROFILE", b.endpoint)
	case "SignatureDoesNotMatch":
		return fmt.Sprintf("%s rejects the signature, so the secret key is wrong; check AWS_SECRET_ACCESS_KEY or AWS_PROFILE", b.endpoint)
	case "ExpiredToken", "InvalidToken", "InvalidTokenId":
		return fmt.Sprintf("%s rejects the session token (%s); renew AWS_SESSION_TOKEN", b.endpoint, answer.Code)
	case "AuthorizationHeaderMalformed", "PermanentRedirect", "InvalidRegion":
		return fmt.Sprintf("%s rejects the region or the form of the access key (%s); check AWS_REGION and AWS_ACCESS_KEY_ID", b.endpoint, answer.Code)
	case minio.AccessDenied:
		return fmt.Sprintf("cannot %s %s: access denied; check what the bucket's policy allows this key", verb, b.url(name))
	}
	switch {
	case answer.StatusCode != 0:
		return fmt.Sprintf("cannot %s %s: %s answered %d (%.200s)", verb, b.url(name), b.endpoint, answer.StatusCode, b.redact(answer.Message))
	case errors.Is(err, backend.ErrLockLost), isLocal(err):
		return err.Error()
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("no answer in time")
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("cannot trust %s: %v; check AWS_ENDPOINT_URL, or name your own authority in AWS_CA_BUNDLE", b.endpoint, untrusted.Err)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Sprintf("cannot reach %s to %s %s: %s; check AWS_ENDPOINT_URL and the network", b.endpoint, verb, b.url(name), b.redact(err.Error()))
}

func (b *Bucket) redact(text string) string {
	for _, secret := range b.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}

// response returns the server's answer, which is zero if err is not one.
func response(err error) minio.ErrorResponse {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return answer
}

// isTransient reports a failure that may pass.
func isTransient(err error) bool {
	answer := response(err)
	switch status := answer.StatusCode; {
	case err == nil, errors.Is(err, backend.ErrLockLost), isLocal(err), errors.Is(err, http.ErrSchemeMismatch):
		return false
	case status == http.StatusNotImplemented, status == http.StatusInsufficientStorage:
		return false
	case status == 0:
		_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !isUntrusted
	}
	return answer.StatusCode >= http.StatusInternalServerError ||
		slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, answer.StatusCode) ||
		slices.Contains([]string{"RequestTimeout", "IncompleteBody"}, answer.Code)
}

// isLocal reports that a request failed for want of credentials, or through this machine's disk.
func isLocal(err error) bool {
	_, isDisk := errors.AsType[*fs.PathError](err)
	_, isKeys := errors.AsType[*credentialsError](err)
	return isDisk || isKeys
}

// mayStillArrive reports a failure after which the server may yet carry out the request.
func mayStillArrive(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return false
	}
	status := response(err).StatusCode
	return isTransient(err) && (status == 0 || status == http.StatusBadGateway || status == http.StatusGatewayTimeout)
}

// isRefusal reports that the server works, but will not make a change now or later.
func isRefusal(err error) bool {
	return response(err).StatusCode >= http.StatusBadRequest && !isTransient(err)
}
