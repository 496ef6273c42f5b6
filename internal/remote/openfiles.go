package remote

import "syscall"

// filesPerHost allows for a ProxyCommand, which takes two pipes and a process handle where a connection takes one socket.
const filesPerHost = 4

// AllowOpenFiles makes room for connections to so many hosts. Go has raised the soft limit to the hard one already, and only root
// can raise that. For anyone else, the first connection that fails says what to do.
func AllowOpenFiles(hosts int) {
	var limit syscall.Rlimit
	if want := uint64(hosts*filesPerHost + 100); syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && limit.Cur < want {
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: want, Max: max(want, limit.Max)})
	}
}
