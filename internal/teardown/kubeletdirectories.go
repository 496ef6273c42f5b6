package teardown

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/layout"
)

// MovedDirectories are those that a node's configuration has in place of the usual ones, as under openshift_data_dir.
// What they lie in may be a disk with much else on it, and is not among them.
func MovedDirectories(nodeConfig []byte) ([]Directory, error) {
	var config struct {
		VolumeDirectory  string
		KubeletArguments struct {
			RootDir []string `json:"root-dir"`
		}
	}
	if yaml.Unmarshal(nodeConfig, &config) != nil {
		return nil, errors.New("the file cannot be parsed")
	}
	usual := NodeDirectories[0]
	var directories []Directory
	for _, volumes := range slices.Compact(append(config.KubeletArguments.RootDir, config.VolumeDirectory)) {
		if volumes == "" || path.Clean(volumes) == usual.Path {
			continue
		}
		if volumes = path.Clean(volumes); !path.IsAbs(volumes) || volumes == "/" {
			return nil, fmt.Errorf("the file has an invalid volume directory: %q", volumes)
		}
		directories = append(directories, Directory{volumes, usual.Own})
		// openshift-ansible puts the kubelet's logins to registries beside it.
		if logins := path.Join(path.Dir(volumes), ".docker"); path.Base(volumes) == path.Base(usual.Path) &&
			logins != path.Dir(layout.RootDockerConfig) {
			directories = append(directories, Directory{logins, []string{"config.json"}})
		}
	}
	return directories, nil
}
