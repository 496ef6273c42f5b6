package inventory

import "time"

// The limits are far above real use. They turn a slip such as node[1:9999999999]
// into a quick refusal.
const (
	maxFileSize = 16 << 20
	// maxHosts keeps a plan within 2 GB.
	maxHosts = 20_000
	// maxRangeLength bounds the bytes that a range repeats for each of its hosts.
	maxRangeLength = 1024
	// maxAssignments counts each mention of a host and each variable set there,
	// after ranges and aliases have multiplied them.
	maxAssignments = 5_000_000
	// maxGroups leaves room for a script that makes a group of each host.
	maxGroups = 200_000
	// maxValues counts the values of one JSON or YAML text as if its aliases were
	// written out, and maxText the bytes of its scalars.
	maxValues = 5_000_000
	maxText   = 256 << 20
	// maxYAMLMarks is checked before parsing, because the library builds its
	// whole tree first, at some 200 bytes a node.
	maxYAMLMarks = 1_000_000
	// maxINILine bounds the work of one Python literal.
	maxINILine = 1 << 20
	// maxDepth bounds the nesting of values and of groups. Python's parser stops there too.
	maxDepth = 200
	// maxProblems keeps the refusal of a file that is no inventory at all readable.
	maxProblems = 50

	maxScriptOutput = 64 << 20

	// maxSharedOutcomes and maxSharedBytes bound the values kept between lookups.
	// Past them a value is worked out again for each host.
	maxSharedOutcomes = 16
	maxSharedBytes    = 256 << 20
	// maxEvaluatedBytes is for the sum of the values that differ from host to host, each of more than smallValue.
	maxEvaluatedBytes = 256 << 20
	smallValue        = 256
	// valueBytes and mappingBytes are what a value is counted as, beside its text.
	valueBytes   = 16
	mappingBytes = 256
)

// maxScriptTime is for all the calls of one script together. Tests shorten it.
var maxScriptTime = 5 * time.Minute
