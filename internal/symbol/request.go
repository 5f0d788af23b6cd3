package symbol

import (
	"fmt"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// A recollection is what a profile has kept of its logs that helps to find files.
// It is less than a conversion has to go by: no inodes, and no processes.
type recollection struct {
	log, release string
	host         string
	kernelID     string
}

// recalled leaves out whatever the profile's logs do not share.
func recalled(p *profile.Profile) recollection {
	var r recollection
	if len(p.Logs) == 1 {
		r.log, r.release = p.Logs[0].Path, p.Logs[0].KernelRelease
	}
	if len(p.Logs) > 0 && !slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return l.Host != p.Logs[0].Host }) {
		r.host = p.Logs[0].Host
	}
	kernels := 0
	for _, img := range p.Images {
		if img.Kind == image.Kernel {
			kernels, r.kernelID = kernels+1, img.BuildID
		}
	}
	if kernels > 1 {
		r.kernelID = ""
	}
	return r
}

func (r recollection) request(img *profile.Image) locate.Request {
	request := locate.Request{
		Identity: image.Identity{Kind: img.Kind, Path: img.Path, File: img.File, BuildID: img.BuildID},
		Origin:   locate.Origin{System: img.System, Host: r.host, Release: r.release, KernelID: r.kernelID, Log: r.log},
		// The file at the recorded path was found to be another, by its inode.
		SuppliedOnly: img.Status == profile.Mismatch && img.BuildID == "",
	}
	if img.Kind == image.JIT {
		_, _ = fmt.Sscanf(img.Path, "[jit-%d]", &request.PID) // any other path finds nothing
	}
	if img.Kind == image.Kernel {
		request.KernelID = img.BuildID
	}
	return request
}
