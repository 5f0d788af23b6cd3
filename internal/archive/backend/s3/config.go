package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// instanceOptIn is the variable without which no metadata service is asked.
const instanceOptIn = "MKGMON_INSTANCE_CREDENTIALS"

// A Config says how to reach a server.
type Config struct {
	Endpoint *url.URL
	// Region is asked of the server if it is "".
	Region      string
	Credentials *credentials.Credentials
	// Timing is the default if it is zero.
	Timing Timing
}

// ConfigFromEnv reads the settings that the AWS tools read. No error repeats a
// setting's value, which could hold a secret.
func ConfigFromEnv() (Config, error) {
	endpoint, err := parseEndpoint(cmp.Or(env("AWS_ENDPOINT_URL_S3"), env("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil {
		return Config{}, err
	}
	creds, err := findCredentials()
	return Config{Endpoint: endpoint, Region: cmp.Or(env("AWS_REGION"), env("AWS_DEFAULT_REGION")), Credentials: creds}, err
}

// env forgives the line ending that a pasted value or an env file brings along.
func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.Path != "" || u.RawQuery != "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be http://HOST[:PORT] or https://HOST[:PORT], with no user and no path")
	}
	return u, nil
}

func findCredentials() (*credentials.Credentials, error) {
	id, secret := env("AWS_ACCESS_KEY_ID"), env("AWS_SECRET_ACCESS_KEY")
	switch {
	case id != "" && secret != "":
		return credentials.NewStaticV4(id, secret, env("AWS_SESSION_TOKEN")), nil
	case id != "" || secret != "":
		return nil, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set; set both")
	}
	profile := env("AWS_PROFILE")
	if keys := keysInSharedFile(cmp.Or(profile, "default")); keys != nil {
		return keys, nil
	}
	shared := credentials.NewFileAWSCredentials("", cmp.Or(profile, "default"))
	value, err := shared.GetWithContext(nil)
	if err == nil && value.AccessKeyID != "" {
		return shared, nil
	}
	if profile != "" { // the library's error may quote a line of the file
		return nil, fmt.Errorf("the AWS profile %q gives no credentials; check AWS_PROFILE and the shared credentials file", profile)
	}
	if optedIn, _ := strconv.ParseBool(env(instanceOptIn)); optedIn {
		return credentials.NewIAM(""), nil
	}
	return nil, errors.New("there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or " +
		instanceOptIn + "=1 to use this machine's role")
}

// keysInSharedFile reads a profile's keys as the AWS tools do, and minio-go does
// not: their names may be in capitals, and a secret may hold a # or a semicolon.
// It returns nil if there are none.
func keysInSharedFile(profile string) *credentials.Credentials {
	home, _ := os.UserHomeDir() // without one, there is no such file
	path := cmp.Or(env("AWS_SHARED_CREDENTIALS_FILE"), home+"/.aws/credentials")
	file, err := ini.LoadSources(ini.LoadOptions{InsensitiveKeys: true, SpaceBeforeInlineComment: true}, path)
	if err != nil {
		return nil
	}
	value := func(key string) string { return file.Section(profile).Key(key).Value() }
	id, secret := value("aws_access_key_id"), value("aws_secret_access_key")
	if id == "" || secret == "" {
		return nil
	}
	return credentials.NewStaticV4(id, secret, value("aws_session_token"))
}
