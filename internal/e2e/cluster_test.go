package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/s3test"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// besideServers returns the words that run a command beside a MinIO server and a Slurm cluster of its own.
func (d desk) besideServers() string {
	minio, err := s3test.WithMinIO()
	if err != nil {
		testenv.Absent(d, err.Error())
	}
	slurm, err := s3test.Tool("scripts/with-slurm", "slurmctld", "slurmd", "sbatch", "munged")
	if err != nil {
		testenv.Absent(d, err.Error())
	}
	if os.Getuid() != 0 {
		testenv.Absent(d, "Slurm's daemons need root")
	}
	return `unset ${!AWS_@} ${!MKGMON_@} ${!SBATCH_@} IN_NAMESPACE; HOME=$DESK XDG_CACHE_HOME=$DESK/cache ` + minio + " " + slurm
}

func TestAnInboxGoesThroughSlurmIntoABucket(t *testing.T) {
	d := newDesk(t)
	servers := d.besideServers()
	d.sh(`for host in $(seq 12); do mkdir -p "in box/web$host"; cp $DEMO/{perf.data,demo} "in box/web$host"; done
		touch -d 2026-03-02T00:00Z "in box"/*/*; echo junk >"in box/web5/junk.data"; touch -d yesterday "in box/web5/junk.data"`)
	d.write("run", []byte(`export MKGMON_ARCHIVE=s3://test/fleet
		SBATCH_PARTITION=absent `+testenv.Root()+`/contrib/slurm-ingest.sh $MKGMON_ARCHIVE "in box" 3 2>refused || echo $? >>refused
		`+testenv.Root()+`/contrib/slurm-ingest.sh $MKGMON_ARCHIVE "in box" 3 --format tsv >first 2>errors || echo $? >status
		rm "in box/web5/junk.data"
		mkdir '5%j\off'
		(cd '5%j\off'; `+testenv.Root()+`/contrib/slurm-ingest.sh $MKGMON_ARCHIVE "../in box" 2 --format tsv) >second
		mkgmon archive verify
		mkgmon archive extract --label host=web7 -o restored
		mkgmon convert -q --search "in box/web7" -o converted "in box/web7/perf.data"
		mkgmon merge -q -o out $MKGMON_ARCHIVE@latest`))
	d.sh(servers + " bash -eu run")

	count := func(file, result string) int { return strings.Count(d.read(file), "\t"+result+"\t") }
	testenv.Equal(t, "added, failed, and known the second time", []int{count("first", "added"), count("first", "failed"), count("second", "known")}, []int{12, 1, 12})
	testenv.Equal(t, "the status with junk", d.read("status"), "1\n")
	testenv.Equal(t, "failed shards", strings.Count(d.read("errors"), "of 3 failed"), 1)
	testenv.Contains(t, d.read("refused"), "invalid partition", "no shard has run", "\n1\n")
	d.sameTree("restored", "converted")
	self, _ := d.report("out")
	testenv.Equal(t, "the fleet's samples in one function", self["insertion_sort"], 12*256)
	testenv.Equal(t, "what the script leaves", d.sh("ls -d .mkgmon-ingest.* 2>/dev/null || true"), "")
}
