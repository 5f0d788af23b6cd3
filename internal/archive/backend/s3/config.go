package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// instanceOptIn is the variable without which no metadata service is asked.
const instanceOptIn = "MKGMON_INSTANCE_CREDENTIALS"

var errNoCredentials = errors.New("there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or " +
	instanceOptIn + "=1 to use this machine's role")

// A Config says how to reach a server.
type Config struct {
	Endpoint *url.URL
	// Region is tried first. If the server names another, that one is used.
	Region      string
	Credentials aws.CredentialsProvider
	// RootCAs are the system's if it is nil.
	RootCAs *x509.CertPool
	// Timing is the default if it is zero.
	Timing Timing
}

// LoadConfig has the AWS SDK read the environment and the files in ~/.aws.
func LoadConfig(ctx context.Context) (Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithDefaultRegion("us-east-1"),
		config.WithDefaultsMode(aws.DefaultsModeLegacy), // the mode "auto" asks the metadata service
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(defaultTiming.Stall)),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 30 * time.Second }),
	}
	if optedIn, _ := strconv.ParseBool(strings.TrimSpace(os.Getenv(instanceOptIn))); !optedIn {
		options = append(options,
			config.WithEC2RoleCredentialOptions(func(o *ec2rolecreds.Options) { o.Client = noMetadata{} }),
			config.WithEndpointCredentialOptions(func(o *endpointcreds.Options) { o.HTTPClient, o.Retryer = noMetadata{}, aws.NopRetryer{} }))
	}
	// With half a pair the SDK would go on to a profile, and so act as someone else.
	if env, _ := config.NewEnvConfig(); !env.Credentials.HasKeys() && os.Getenv("AWS_ACCESS_KEY_ID")+os.Getenv("AWS_SECRET_ACCESS_KEY") != "" {
		return Config{}, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set; set both")
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return Config{}, fmt.Errorf("the AWS settings cannot be used: %w; check the AWS_ variables and the files in ~/.aws", err)
	}
	c := Config{Region: strings.TrimSpace(loaded.Region), Credentials: loaded.Credentials}
	if client, ok := loaded.HTTPClient.(*awshttp.BuildableClient); ok {
		c.RootCAs = client.GetTransport().TLSClientConfig.RootCAs
	}
	c.Endpoint, err = parseEndpoint(cmp.Or(configuredEndpoint(ctx, loaded), "https://s3.amazonaws.com"))
	return c, err
}

// noMetadata takes the place of the SDK's clients for the metadata services of
// instances and containers.
type noMetadata struct{}

func (noMetadata) Do(*http.Request) (*http.Response, error) { return nil, errNoCredentials }

func (noMetadata) GetMetadata(context.Context, *imds.GetMetadataInput, ...func(*imds.Options)) (*imds.GetMetadataOutput, error) {
	return nil, errNoCredentials
}

// configuredEndpoint chooses as the SDK's own clients do: the environment before
// the profile, and in each the endpoint for S3 before the one for all services.
func configuredEndpoint(ctx context.Context, loaded aws.Config) (endpoint string) {
	if ignore, _, _ := config.GetIgnoreConfiguredEndpoints(ctx, loaded.ConfigSources); ignore {
		return ""
	}
	for _, source := range loaded.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			forS3, _, _ := source.GetServiceBaseEndpoint(ctx, "S3")
			endpoint = cmp.Or(endpoint, forS3, source.BaseEndpoint)
		case config.SharedConfig:
			forS3, _, _ := source.GetServiceBaseEndpoint(ctx, "S3")
			endpoint = cmp.Or(endpoint, forS3, source.BaseEndpoint)
		}
	}
	return strings.TrimSpace(endpoint)
}

// parseEndpoint does not repeat the text in its error, since it could hold a secret.
func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.Path != "" || u.RawQuery != "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be http://HOST[:PORT] or https://HOST[:PORT], with no user and no path, and so must a profile's endpoint_url")
	}
	return u, nil
}

// A keySource gives minio-go the SDK's credentials, which the SDK caches and renews.
type keySource struct{ aws.CredentialsProvider }

func (keySource) IsExpired() bool { return true }

func (s keySource) Retrieve() (credentials.Value, error) { return s.keys(context.Background()) }

func (s keySource) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return s.Retrieve()
}

// keys trims the line ending that a pasted value or an env file brings along.
func (s keySource) keys(ctx context.Context) (credentials.Value, error) {
	keys, err := s.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return credentials.Value{}, &credentialsError{err}
	}
	return credentials.Value{
		AccessKeyID: strings.TrimSpace(keys.AccessKeyID), SecretAccessKey: strings.TrimSpace(keys.SecretAccessKey),
		SessionToken: strings.TrimSpace(keys.SessionToken), SignerType: credentials.SignatureV4,
	}, nil
}

// A credentialsError says why the SDK has no keys.
type credentialsError struct{ cause error }

func (e *credentialsError) Error() string {
	text := e.cause.Error()
	_, isProcess := errors.AsType[*processcreds.ProviderError](e.cause)
	switch {
	case errors.Is(e.cause, errNoCredentials):
		return errNoCredentials.Error()
	case isProcess && strings.Contains(text, "parse failed"): // the SDK quotes the output, with its secrets
		return "the AWS profile's credential_process did not print its keys as valid JSON; run it to see what it prints"
	case strings.Contains(text, "SSO"):
		return "getting credentials for S3: " + text + "; log in again with 'aws sso login'"
	}
	return "getting credentials for S3: " + text + "; check the AWS profile, with its role_arn or credential_process"
}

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
