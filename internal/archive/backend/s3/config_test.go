package s3

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// setEnv leaves no setting but the given ones, where "credentials" and "config"
// are the files in ~/.aws. Every service is a loopback server, which plays STS.
func setEnv(t *testing.T, settings ...string) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") || name == instanceOptIn {
			t.Setenv(name, "")
			testenv.Check(t, os.Unsetenv(name))
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("Action") != "AssumeRole" {
			t.Errorf("a request for %s", r.URL)
		}
		_, _ = io.WriteString(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	t.Cleanup(server.Close)
	home := t.TempDir()
	for _, setting := range append([]string{
		"HOME=" + home, "AWS_CONFIG_FILE=" + home + "/config", "AWS_SHARED_CREDENTIALS_FILE=" + home + "/credentials",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_EC2_METADATA_SERVICE_ENDPOINT=SERVER", "AWS_ENDPOINT_URL_STS=SERVER",
	}, settings...) {
		name, value, _ := strings.Cut(setting, "=")
		if name == "credentials" || name == "config" {
			testenv.WriteFile(t, home, name, []byte(value))
		} else if t.Setenv(name, value); value == "SERVER" {
			t.Setenv(name, server.URL)
		}
	}
}

func loadKeys(t *testing.T) (string, error) {
	config, err := LoadConfig(t.Context())
	if err != nil {
		return "", err
	}
	keys, err := keySource{config.Credentials}.keys(t.Context())
	return keys.AccessKeyID + " " + keys.SecretAccessKey + " " + keys.SessionToken, err
}

const twoProfiles = "credentials=[default]\r\naws_access_key_id = a\r\naws_secret_access_key = b\r\n\r\n[ci]\r\naws_access_key_id=c\r\naws_secret_access_key=d\r\n"

func TestCredentialsComeFromWhereTheAWSToolsLook(t *testing.T) {
	for want, settings := range map[string][]string{
		"x y z":    {twoProfiles, "AWS_ACCESS_KEY_ID=x\r", "AWS_SECRET_ACCESS_KEY= y\n", "AWS_SESSION_TOKEN=z"},
		"a b ":     {twoProfiles},
		"c d ":     {twoProfiles, "AWS_PROFILE=ci"},
		"e f g":    {"credentials=[default]\r\nAWS_ACCESS_KEY_ID=e\r\nAWS_SECRET_ACCESS_KEY=f\r\nAWS_SESSION_TOKEN=g\r\n"},
		"h i#;j ":  {"credentials=[default]\naws_access_key_id = h # the team's\naws_secret_access_key = i#;j\n"},
		"k l ":     {`config=[default]` + "\n" + `credential_process = echo '{"Version":1,"AccessKeyId":"k","SecretAccessKey":"l"}'`},
		"role s t": {twoProfiles, "AWS_PROFILE=ci", "config=[profile ci]\nrole_arn = arn:aws:iam::123456789012:role/r\nsource_profile = ci\n"},
	} {
		setEnv(t, settings...)
		keys, err := loadKeys(t)
		testenv.Check(t, err)
		testenv.Equal(t, "keys", keys, want)
	}
}

func TestNoMetadataServiceIsAskedWithoutTheOptIn(t *testing.T) {
	for _, settings := range [][]string{
		{},
		{"AWS_DEFAULTS_MODE=auto"},
		{"AWS_CONTAINER_CREDENTIALS_FULL_URI=SERVER"},
		{"config=[default]\nrole_arn = arn:aws:iam::123456789012:role/r\ncredential_source = Ec2InstanceMetadata\n"},
	} {
		setEnv(t, settings...)
		_, err := loadKeys(t)
		testenv.Equal(t, fmt.Sprint(settings), fmt.Sprint(err), errNoCredentials.Error())
	}
}

func TestTheEndpointAndTheRegionFollowTheAWSTools(t *testing.T) {
	const profile = "config=[default]\nregion = eu-west-1\nendpoint_url = http://profile\n"
	const services = profile + "services = s\n[services s]\ns3 =\n  endpoint_url = http://service\n"
	for want, settings := range map[string][]string{
		"https://s3.amazonaws.com us-east-1": {},
		"http://profile eu-west-1":           {profile},
		"http://service eu-west-1":           {services},
		"http://all eu-west-2":               {services, "AWS_ENDPOINT_URL=http://all/\r", "AWS_REGION=eu-west-2"},
		"http://own us-east-1":               {"AWS_ENDPOINT_URL=http://all", "AWS_ENDPOINT_URL_S3=http://own"},
		"https://s3.amazonaws.com eu-west-1": {profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true"},
	} {
		setEnv(t, settings...)
		config, err := LoadConfig(t.Context()) // which sends nothing
		testenv.Check(t, err)
		testenv.Equal(t, "endpoint and region", fmt.Sprint(config.Endpoint, " ", config.Region), want)
	}
}

func TestAnAuthorityOfOnesOwnIsTrusted(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<ListBucketResult/>") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	bundle := testenv.WriteFile(t, t.TempDir(), "ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for setting, want := range map[string]string{"": "AWS_CA_BUNDLE", bundle: "<nil>"} {
		setEnv(t, twoProfiles, "AWS_ENDPOINT_URL="+server.URL, "AWS_CA_BUNDLE="+setting)
		config, err := LoadConfig(t.Context())
		testenv.Check(t, err)
		b, err := New(t.Context(), "s3://test", config)
		testenv.Check(t, err)
		_, err = b.List(t.Context(), "a")
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestBadSettingsAreNamedAndNotRepeated(t *testing.T) {
	for want, settings := range map[string][]string{
		"only one of":           {twoProfiles, "AWS_SECRET_ACCESS_KEY=hunter2"},
		"absent":                {twoProfiles, "AWS_PROFILE=absent"},
		"AWS_PROFILE":           {"credentials=[ci]\nhunter2\n", "AWS_PROFILE=ci"},
		"credential_process":    {"config=[default]\ncredential_process = echo hunter2\n"},
		"with no user":          {"AWS_ENDPOINT_URL=http://me:hunter2@127.0.0.1"},
		"AWS_ENDPOINT_URL must": {"AWS_ENDPOINT_URL=127.0.0.1:9000"},
	} {
		setEnv(t, settings...)
		_, err := loadKeys(t)
		testenv.Contains(t, fmt.Sprint(err), want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("a secret is in: %v", err)
		}
	}
}

var locations = map[string]string{
	"s3://bucket": "bucket ", "S3://bucket/": "bucket ", "s3://bucket//a/./b c/": "bucket a/b c/",
	"s3://": "", "s3:/bucket/a": "", "gs://bucket": "", "s3://me:hunter2@bucket/a": "", "s3://host:9000/bucket": "", "s3://bucket/../a": "",
}

func TestLocations(t *testing.T) {
	for location, want := range locations {
		bucket, prefix, err := ParseLocation(location)
		if err == nil && bucket+" "+prefix != want || err != nil && (want != "" || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s gives %q, %q and %v", location, bucket, prefix, err)
		}
	}
}

func FuzzLocation(f *testing.F) {
	for location := range locations {
		f.Add(location)
	}
	f.Fuzz(func(t *testing.T, location string) {
		bucket, prefix, err := ParseLocation(location)
		if err != nil {
			return
		}
		again, samePrefix, err := ParseLocation(Scheme + bucket + "/" + prefix)
		testenv.Check(t, err)
		testenv.Equal(t, "read again", []string{again, samePrefix}, []string{bucket, prefix})
	})
}
