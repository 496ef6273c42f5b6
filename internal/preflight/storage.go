package preflight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

const storageFix = "Set STORAGE_DRIVER=overlay2, or DEVS and VG for a spare disk, in " + dockerStorageSetup +
	". Then stop docker, empty /var/lib/docker and run `docker-storage-setup --reset`. This deletes all images and containers."

// storage is docker's, as it is or as it will be.
type storage struct {
	// driver is empty for docker's own choice, which is overlay2 where that works.
	driver, root string
	loopback     bool
	// ownVolume is true if docker is to get a new file system when it starts.
	ownVolume bool
	// status is empty unless docker runs.
	status map[string]string
}

// dockerStorageFit asks docker if it runs, and otherwise checks what it would start with.
func dockerStorageFit(ctx context.Context, s Subject) error {
	found, err := liveStorage(ctx, s)
	if err == nil && found.driver == "" {
		found, err = plannedStorage(ctx, s)
	}
	switch {
	case err != nil:
		return err
	case found.loopback:
		return s.unlessServing(Refusal(storageFix,
			"docker's storage is devicemapper on a loopback file, which is slow and loses data when its disk fills"))
	case found.driver == "devicemapper":
		return poolFit(ctx, s, found.status)
	case !slices.Contains([]string{"", "overlay", "overlay2"}, found.driver):
		return s.unlessServing(Refusal(storageFix, "docker's storage driver is %s, but 3.11 supports only overlay2, overlay and devicemapper",
			found.driver))
	case found.ownVolume:
		return nil
	default:
		return overlayFit(ctx, s, found.root)
	}
}

// The whole of `docker info` would put a proxy's password in the log.
const dockerInfoScript = `# ask docker about its storage
timeout 20 docker info --format '{"Driver": {{json .Driver}}, "Root": {{json .DockerRootDir}}, "Status": {{json .DriverStatus}}}'`

func liveStorage(ctx context.Context, s Subject) (storage, error) {
	// A request to docker's socket may start the service.
	if !s.Found.DockerRunning {
		return storage{}, nil
	}
	out, err := s.read(ctx, dockerInfoScript)
	var info struct {
		Driver, Root string
		Status       [][2]string
	}
	_ = json.Unmarshal([]byte(out), &info) // Without an answer the settings are checked.
	found := storage{driver: info.Driver, root: info.Root, status: map[string]string{}}
	for _, pair := range info.Status {
		found.status[pair[0]] = pair[1]
	}
	found.loopback = found.status["Data loop file"] != ""
	return found, err
}

var poolDevice = regexp.MustCompile(`^dm\.(thinpooldev|datadev|directlvm_device)=`)

func plannedStorage(ctx context.Context, s Subject) (storage, error) {
	d, err := readDockerSettings(ctx, s)
	if err != nil {
		return storage{}, err
	}
	setup := d.storageSetup
	flagged := cmp.Or(d.option("storage-driver"), d.option("s"))
	planned := storage{
		driver:    cmp.Or(flagged, setup["STORAGE_DRIVER"]),
		root:      cmp.Or(d.option("graph"), d.option("g"), d.option("data-root"), "/var/lib/docker"),
		ownVolume: setup["CONTAINER_ROOT_LV_NAME"] != "" || setup["DOCKER_ROOT_VOLUME"] == "yes",
	}
	// docker-storage-setup makes a pool of whatever it is given or finds.
	pooled := slices.ContainsFunc(d.options("storage-opt", "storage-opts"), poolDevice.MatchString) ||
		setup["DEVS"] != "" || setup["VG"] != "" || setup["STORAGE_DRIVER"] == "devicemapper"
	if pooled {
		if !planned.ownVolume {
			planned.driver = cmp.Or(planned.driver, "devicemapper")
		}
		return planned, nil
	}
	// Left to choose, docker keeps the driver whose files it finds.
	out, err := s.read(ctx, `[ ! -f "$1/devicemapper/devicemapper/data" ] || echo loopback`, planned.root)
	planned.loopback = flagged == "devicemapper" || planned.driver == "" && out != ""
	return planned, err
}

const backingScript = `# describe the file system under a folder
path=$1
` + climbToExisting + `
read -r type size free target < <(df -B1 --output=fstype,size,avail,target -- "$path" | tail -n +2)
printf '%s\n' "type=$type" "size=$size" "free=$free" "target=$target" "kernel=$(uname -r)"
[ "$type" != xfs ] || xfs_info "$target" | grep -o 'ftype=[01]'`

var enterpriseKernel = regexp.MustCompile(`^3\.10\.0-(\d+)`)

// overlayFit accepts ext4, unlike upstream: Red Hat supports only XFS, but both work.
func overlayFit(ctx context.Context, s Subject, root string) error {
	const firstKernel = 514
	out, err := s.read(ctx, backingScript, root)
	if err != nil {
		return err
	}
	var problems []error
	backing := assignments(out)
	volumeFix := "Mount a volume formatted with `mkfs.xfs -n ftype=1` on " + root + "."
	if backing["ftype"] == "0" {
		problems = append(problems,
			s.unlessServing(Refusal(volumeFix, "%s is on XFS with ftype=0, on which overlay storage corrupts images", root)))
	}
	if slices.Contains([]string{"nfs", "nfs4", "cifs", "overlay", "ecryptfs"}, backing["type"]) {
		problems = append(problems, s.unlessServing(Refusal(volumeFix, "%s is on %s, which does not support overlay storage",
			root, backing["type"])))
	}
	if build := enterpriseKernel.FindStringSubmatch(backing["kernel"]); build != nil && number(build[1]) < firstKernel {
		problems = append(problems, s.unlessServing(Refusal("Update the kernel and reboot.",
			"the kernel is %s, but overlay storage needs 3.10.0-%d or later", backing["kernel"], firstKernel)))
	}
	size := number(backing["size"])
	return errors.Join(append(problems,
		tooFull(backing["target"]+", which holds docker's storage,", size-number(backing["free"]), size, s.Host.Checks.MaxOverlayUsage,
			cluster.OverlayUsageFix))...)
}

// poolName is VG-LV, in each of which a dash is doubled.
var poolName = regexp.MustCompile(`^((?:[^-]|--)+)-[^-]`)

// poolFit counts the free space of the volume group, into which the pool grows.
func poolFit(ctx context.Context, s Subject, status map[string]string) error {
	name := poolName.FindStringSubmatch(status["Pool Name"])
	if name == nil {
		return nil
	}
	out, err := s.read(ctx, `vgs --noheadings --nosuffix --units b -o vg_free "$1"`, strings.ReplaceAll(name[1], "--", "-"))
	if out == "" {
		return err
	}
	usage := func(part string, limit float64, fix string) error {
		return tooFull("the "+strings.ToLower(part)+" of docker's thin pool",
			bytesOf(status[part+" Space Used"]), bytesOf(status[part+" Space Total"])+number(out), limit, fix)
	}
	return errors.Join(
		usage("Data", s.Host.Checks.MaxPoolDataUsage, cluster.PoolDataUsageFix),
		usage("Metadata", s.Host.Checks.MaxPoolMetadataUsage, cluster.PoolMetadataUsageFix),
	)
}

func tooFull(what string, used, size, limit float64, fix string) error {
	if size == 0 || 100*used/size <= limit {
		return nil
	}
	return Refusal(fix, "%s is %.1f%% full; the limit is %g%%", what, 100*used/size, limit)
}

// bytesOf reads one of docker's sizes, such as "10.3 GB".
func bytesOf(size string) float64 {
	digits := strings.TrimRight(size, "kMGTPB")
	return number(digits) * map[string]float64{"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "PB": 1e15}[size[len(digits):]]
}
