package e2e

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// commitSource copies the source tree to a repository of its own, and returns the commit.
func (d desk) commitSource() string {
	return strings.TrimSpace(d.sh(`mkdir source; tar -C `+testenv.Root()+` --exclude=.git --exclude=./dist -c . | tar -C source -x; cd source
		git init -q; git add -A; git -c user.name=test -c user.email=test@example.invalid commit -qm source; git rev-parse --short=12 HEAD`, "git"))
}

func (d desk) runsTheMainJob(program, commit string) {
	d.Helper()
	d.sh("HOME=$DESK " + program + " convert -f -o out --search $DEMO $DEMO/perf.data")
	testenv.Equal(d, program, d.image("demo").Status, "verified")
	testenv.Contains(d, d.sh(program+" --version"), commit)
}

func TestTheTarballAndThePackageWork(t *testing.T) {
	d := newDesk(t)
	commit := d.commitSource()
	d.sh("TARGETS=linux/"+runtime.GOARCH+` source/scripts/release 1.2.3; rm -rf source; (cd dist; sha256sum -c SHA256SUMS)
		mkdir local; tar -C local --strip-components 1 -xf dist/*.tar.gz
		mkdir -p root/var/lib/dpkg; dpkg --root=root --force-not-root --log=/dev/null -i dist/*.deb`, "dpkg", "dpkg-deb")
	d.runsTheMainJob("local/bin/mkgmon", commit)
	d.runsTheMainJob("root/usr/bin/mkgmon", commit)
	testenv.Contains(t, d.sh("readelf -d local/bin/mkgmon", "readelf"), "no dynamic section")

	testenv.Contains(t, d.sh("MANWIDTH=200 man -M root/usr/share/man mkgmon", "man"), "mkgmon archive prune -a", "--keep-daily")
	for shell, script := range map[string]string{
		"bash": `. bash-completion/completions/mkgmon; COMP_WORDS=(mkgmon archive prune --keep-d); COMP_CWORD=3; _mkgmon; echo $COMPREPLY`,
		"zsh":  `compadd() { echo $@; }; words=(mkgmon archive prune --keep-d); CURRENT=4; . zsh/vendor-completions/_mkgmon`,
		"fish": `source fish/vendor_completions.d/mkgmon.fish; complete -C "mkgmon archive prune --keep-d"`,
	} {
		testenv.Contains(t, d.sh("cd root/usr/share; HOME=$DESK "+shell+" -c '"+script+"'", shell), "--keep-daily")
	}
}

// checkedPackages is a types.Importer.
type checkedPackages map[string]*types.Package

func (c checkedPackages) Import(path string) (*types.Package, error) {
	return cmp.Or(c[path], c["vendor/"+path]), nil
}

// Compiling for a machine would take thirty times as long as checking the types.
func TestTheSourceFitsEveryReleasedMachine(t *testing.T) {
	t.Parallel()
	targets := regexp.MustCompile(`TARGETS:-(.*)\}`).FindSubmatch(testenv.ReadFile(t, testenv.Root(), "scripts/release"))[1]
	for target := range strings.FieldsSeq(string(targets)) {
		system, arch, _ := strings.Cut(target, "/")
		listed := testenv.Run(t, testenv.Root(), "env", "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch, "go", "list", "-deps", "-json=ImportPath,Dir,GoFiles", "./cmd/mkgmon")
		files, checked := token.NewFileSet(), checkedPackages{"unsafe": types.Unsafe}
		for list := json.NewDecoder(strings.NewReader(listed)); list.More(); {
			var p struct {
				ImportPath, Dir string
				GoFiles         []string
			}
			testenv.Check(t, list.Decode(&p))
			var syntax []*ast.File
			for _, name := range p.GoFiles {
				file, err := parser.ParseFile(files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
				testenv.Check(t, err)
				syntax = append(syntax, file)
			}
			config := types.Config{Importer: checked, Sizes: types.SizesFor("gc", arch), IgnoreFuncBodies: !strings.HasPrefix(p.ImportPath, "github.com/mkgmon/")}
			found, err := config.Check(p.ImportPath, files, syntax, nil)
			if err != nil {
				t.Fatalf("%s: %v", target, err)
			}
			checked[p.ImportPath] = cmp.Or(checked[p.ImportPath], found)
		}
	}
}

func TestTheARMBinaryWritesTheSameProfile(t *testing.T) {
	d := newDesk(t)
	d.sh(`GOOS=linux GOARCH=arm go -C `+testenv.Root()+` build -buildvcs=false -gcflags="all=-N -l -dwarf=false" -ldflags=-w -o $DESK/arm ./cmd/mkgmon
		mkgmon convert -o here --search $DEMO $DEMO/perf.data
		HOME=$DESK qemu-arm ./arm convert -o board --search $DEMO $DEMO/perf.data`, "qemu-arm")
	d.sameTree("board", "here")
}

// unoptimised saves time where the module is compiled anew, under another version.
const unoptimised = "-gcflags='github.com/mkgmon/...=-N -l -dwarf=false' -ldflags=-w"

func TestGoInstallFromALocalGitURL(t *testing.T) {
	d := newDesk(t)
	commit := d.commitSource()
	d.sh(`GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$PWD/source.insteadOf GIT_CONFIG_VALUE_0=https://github.com/mkgmon/mkgmon \
		GIT_ALLOW_PROTOCOL=file GOPRIVATE=github.com/mkgmon GOBIN=$PWD/bin go install ` + unoptimised + ` github.com/mkgmon/mkgmon/cmd/mkgmon@` + commit)
	d.runsTheMainJob("bin/mkgmon", commit)
}
