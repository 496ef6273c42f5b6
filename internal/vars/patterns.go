package vars

import "regexp"

const (
	HighestPort = 65535
	// LongestHostname is the limit of a certificate's common name and a label's value.
	LongestHostname = 63
)

// These patterns validate the kinds of text that many variables take.
var (
	DomainName        = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9.]{0,251}[A-Za-z0-9])?$`)
	DNSLabel          = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	ObjectNamePattern = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$`)
	AbsolutePath      = regexp.MustCompile(`^(/[-\w.+@]+)+/?$`)
	// ParentDirectory is AbsolutePath or the root, for a directory that only holds others.
	ParentDirectory = regexp.MustCompile(`^(/[-\w.+@]+)*/$|^(/[-\w.+@]+)+$`)
	VolumeSize      = regexp.MustCompile(`^\d+(\.\d+)?([KMGTP]i|[kMGTP])?$`)
	WebAddress      = regexp.MustCompile(`^https?://[-\w.~:/?#@!&=+,%\[\]]+$`)
	// Duration is Go's, and SimpleDuration has one number and one unit.
	Duration       = regexp.MustCompile(`^(\d+(\.\d+)?(ms|s|m|h))+$`)
	SimpleDuration = regexp.MustCompile(`^\d+[smh]$`)
)
