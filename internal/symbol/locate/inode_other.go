//go:build !linux

package locate

import "github.com/mkgmon/mkgmon/image"

// compareInode finds nothing in common, since only Linux's logs have inodes.
func compareInode(string, image.Identity) (sameDevice, sameInode bool) { return false, false }
