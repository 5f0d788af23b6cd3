package archive

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/archive/backend/folder"
	"github.com/mkgmon/mkgmon/internal/archive/backend/s3"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

var (
	// urlStart also matches what a cleaned path makes of a URL, and restic's s3:HOST/BUCKET.
	urlStart = lazy.Regexp(`(?i)^([a-z][a-z0-9+.-]+:/|s3:)`)

	// reservedNames are those in an archive's folder that its format has a use for.
	reservedNames = lazy.Regexp(`^(archive\.json|locks?|lock\.queue|` +
		strings.Join([]string{entriesDir, historyDir, objectsDir, pendingDir, receiptsDir, removedDir, pinsDir, acceptedDir, undoneDir}, "|") + `)$`)
	formatText = lazy.Regexp(`"format"\s*:\s*\d`)
)

// IsURL reports whether a location is anything but a local path.
func IsURL(location string) bool { return urlStart().MatchString(location) }

// CheckLocation returns an error for a URL that can name no archive.
func CheckLocation(location string) error {
	if !IsURL(location) {
		return nil
	}
	_, _, err := s3.ParseLocation(location)
	return err
}

func connect(ctx context.Context, location string) (backend.Backend, error) {
	if !IsURL(location) {
		return &folder.Folder{Dir: location}, nil
	}
	if err := CheckLocation(location); err != nil {
		return nil, err
	}
	config, err := s3.LoadConfig(ctx)
	if err != nil {
		return nil, &backend.OutageError{Err: err}
	}
	bucket, err := s3.New(ctx, location, config)
	if err != nil {
		return nil, &backend.OutageError{Err: err}
	}
	return bucket, nil
}

// IsFolder reports whether dir is an archive, of any format version.
func IsFolder(dir string) bool {
	text, err := blob.In(dir, formatName).ReadAll(maxSmallFile)
	return err == nil && formatText().Match(text)
}

// Reserving returns the archive whose format claims an absolute path, or "".
func Reserving(path string) (dir string) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if reservedNames().MatchString(filepath.Base(path)) && IsFolder(filepath.Dir(path)) {
			return filepath.Dir(path)
		}
	}
	return ""
}
