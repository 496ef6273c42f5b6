package resource

import "github.com/shiftctl/shiftctl/internal/engine"

// These are the resources that the engine may observe together. Whatever notes a restart as owed
// when it sees a change, as files and links do, is not among them, nor what makes a secret.
var _ = []engine.Separable{Placed{}, Object{}, Secret{}, Grant{}, Rollout{}, Placeable{}, new(Approval)}

func (Object) Separable() bool    { return true }
func (s Secret) Separable() bool  { return s.Made == nil }
func (Grant) Separable() bool     { return true }
func (Rollout) Separable() bool   { return true }
func (Placeable) Separable() bool { return true }
func (*Approval) Separable() bool { return true }

func (p Placed) Separable() bool {
	switch item := p.Item.(type) {
	case Setting:
		return !item.alone
	case Service, Refresh, Edit, Resolver:
		return true
	default:
		return false
	}
}
