package mirror

import (
	"errors"
	"fmt"
)

// Reason is the kind of a failure.
type Reason string

const (
	NotFound      Reason = "not found"
	LoginRejected Reason = "login rejected"
	NotTrusted    Reason = "not trusted"
	Unreachable   Reason = "unreachable"
	Corrupt       Reason = "corrupt"
	Unusable      Reason = "unusable"
	Other         Reason = "error"
)

type failure struct {
	reason Reason
	text   string
	// again is true if another try may end otherwise.
	again bool
}

func (f *failure) Error() string { return f.text }

func failf(reason Reason, format string, args ...any) *failure {
	return &failure{reason: reason, text: fmt.Sprintf(format, args...)}
}

func (f *failure) againIf(worthIt bool) *failure {
	f.again = worthIt
	return f
}

func asFailure(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	return failf(Other, "%v", err)
}
