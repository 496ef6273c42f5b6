package main

import (
	"os"
	"strings"
	"unsafe"
)

// hideValuesFromProcessList overwrites what -e may have been given, in the
// memory that ps and /proc show to every user. os.Args is left with copies.
func hideValuesFromProcessList() {
	for i := 1; i < len(os.Args); i++ {
		argument := os.Args[i]
		start := strings.IndexAny(argument, "={")
		if start < 0 || strings.HasPrefix(argument, "--") && !strings.HasPrefix(argument, "--extra-vars=") {
			continue
		}
		os.Args[i] = strings.Clone(argument)
		// The runtime makes os.Args of the kernel's own bytes, which are writable.
		shown := unsafe.Slice(unsafe.StringData(argument), len(argument))
		for j := start + 1; j < len(shown); j++ {
			shown[j] = '*'
		}
	}
}
