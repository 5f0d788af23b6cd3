package archive

import "runtime"

// remoteRequests is how many round trips are under way at once.
const remoteRequests = 64

// width is how many files it pays to read at once.
func (a *Archive) width() int {
	if a.files.Remote() {
		return remoteRequests
	}
	return runtime.GOMAXPROCS(0)
}
