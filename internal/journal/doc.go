// Package journal keeps what each run did, on disk. Every later version must
// be able to read what this one writes.
//
// # Format 1
//
// A journal has one JSON object per line. A reader must ignore fields and kinds that it does not know, and an incomplete last line.
// The first line is the header:
//   - format, version: 1; shiftctl's version
//   - command, args, flags, check: what was asked for; each flag is --name=value
//   - restart: the command that continues the run
//   - inventoryEdits: what the inventory needs once the run has succeeded
//   - inventories, dir: absolute paths; the working directory
//   - extraVars: what was given with -e: an @file, a JSON mapping of one variable, or the bare name of one that may be a secret
//   - earlier: in a resumed run, from those that it continues: allowed, the steps that have consent, and begun, the phases
//   - started, pid: when the run began, and its process
//
// Every other line has time and kind. A step's events also have phase, step and, unless the step is the cluster's, host. The kinds and
// their other fields:
//   - run-started: check; outline, a list of {name, title, skipped, leftOut, hosts: [{name, steps}]}
//   - phase-skipped: message, the reason, for a phase whose skipping was not known at the start
//   - step-started: after, the {phase, step, host} that it waited for last
//   - would-wait: message
//   - changing, changed, would-change: message; disruptive for a restart of something that is running
//   - waiting: message is the condition, and detail why it does not hold
//   - slow: message is work that has taken four seconds, and detail why, if that is known
//   - notice: message
//   - left, cleared: message is a passing state of the host, and detail the key by which it is cleared
//   - allowed: steps, each {phase, step, host}, whose disruptions have consent
//   - step-ended: outcome (done, withheld, failed or stopped); problems, a list of {host, cause, details, fix, class}
//   - stopping: message is why nothing new will start
//   - run-ended
//
// The run holds an exclusive flock on the journal. A journal without run-ended and without that lock belongs to a run that was killed,
// and its unfinished phases are read as Interrupted. The file reserve beside it is freed for the journal's end, should the disk fill.
package journal
