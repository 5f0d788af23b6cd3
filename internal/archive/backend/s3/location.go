package s3

import (
	"errors"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// Scheme starts the location of an archive in a bucket.
const Scheme = "s3://"

// ParseLocation splits s3://BUCKET/PREFIX. The prefix is "" or ends in a slash.
func ParseLocation(location string) (bucket, prefix string, err error) {
	if len(location) < len(Scheme) || !strings.EqualFold(location[:len(Scheme)], Scheme) {
		return "", "", errors.New("an archive is a folder or s3://BUCKET/PREFIX, and no other URL")
	}
	bucket, rest, _ := strings.Cut(location[len(Scheme):], "/")
	if strings.Contains(bucket, ":") || s3utils.CheckValidBucketName(bucket) != nil {
		return "", "", errors.New("s3:// must be followed by a bucket's name; the server goes in AWS_ENDPOINT_URL, and keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	for part := range strings.SplitSeq(rest, "/") {
		switch part {
		case "", ".":
		case "..":
			return "", "", errors.New("a prefix in a bucket cannot have .. as a part")
		default:
			prefix += part + "/"
		}
	}
	return bucket, prefix, s3utils.CheckValidObjectNamePrefix(prefix)
}
