package api

import (
	"github.com/shiftctl/shiftctl/internal/engine"
)

// The engine may observe these resources together. One that makes a secret is not among them.
var _ = []engine.Prefetchable{Object{}, Secret{}, Grant{}, Rollout{}, Placeable{}, new(CSRApproval)}

func (Object) Prefetchable() bool       { return true }
func (s Secret) Prefetchable() bool     { return s.Made == nil }
func (Grant) Prefetchable() bool        { return true }
func (Rollout) Prefetchable() bool      { return true }
func (Placeable) Prefetchable() bool    { return true }
func (*CSRApproval) Prefetchable() bool { return true }
