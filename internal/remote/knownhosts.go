package remote

import (
	"fmt"
	"os"
	"sync"

	"github.com/skeema/knownhosts"
)

// knownHostsCache has the files that were read last. They have a line for each host, so parsing them for each would be quadratic.
type knownHostsCache struct {
	mu      sync.Mutex
	version string
	db      *knownhosts.HostKeyDB
}

// read skips the files that are absent.
func (c *knownHostsCache) read(files []string) (*knownhosts.HostKeyDB, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var present []string
	var version string
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			present = append(present, file)
			version += fmt.Sprintln(file, info.Size(), info.ModTime().UnixNano())
		}
	}
	if c.db == nil || c.version != version {
		db, err := knownhosts.NewDB(present...)
		if err != nil {
			return nil, err
		}
		c.db, c.version = db, version
	}
	return c.db, nil
}
