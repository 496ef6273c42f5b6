package docker

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Image has the fields of `docker inspect` that are imitated.
type Image struct {
	ID                    string `json:"Id"`
	RepoTags, RepoDigests []string
}

// reference has either a tag or a digest.
type reference struct{ registry, path, tag, digest string }

var referencePattern = regexp.MustCompile(`^(?:([^/]*[.:][^/]*|localhost)/)?([a-z0-9][a-z0-9._/-]*)(?::(\w[\w.-]*))?(?:@(sha256:[0-9a-f]{64}))?$`)

func parseReference(name string) (reference, error) {
	parts := referencePattern.FindStringSubmatch(name)
	if parts == nil {
		return reference{}, fmt.Errorf("%q: invalid reference format", name)
	}
	ref := reference{registry: parts[1], path: parts[2], tag: parts[3], digest: parts[4]}
	if ref.digest != "" {
		ref.tag = ""
	} else if ref.tag == "" {
		ref.tag = "latest"
	}
	return ref, nil
}

func (r reference) repository() string { return strings.TrimPrefix(r.registry+"/"+r.path, "/") }

func (r reference) String() string {
	if r.digest != "" {
		return r.repository() + "@" + r.digest
	}
	return r.repository() + ":" + r.tag
}

// imageID needs the lock.
func (d *Daemon) imageID(name string) (string, error) {
	if ref, err := parseReference(name); err == nil && d.state.Images[ref.String()] != "" {
		return d.state.Images[ref.String()], nil
	}
	for _, id := range d.state.Images {
		if id == name || id == "sha256:"+name {
			return id, nil
		}
	}
	return "", fmt.Errorf("%s: %s", "No such image", name)
}

func (d *Daemon) Inspect(name string, image *Image) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if image.ID, err = d.imageID(name); err != nil {
		return err
	}
	for _, ref := range slices.Sorted(maps.Keys(d.state.Images)) {
		switch {
		case d.state.Images[ref] != image.ID:
		case strings.Contains(ref, "@"):
			image.RepoDigests = append(image.RepoDigests, ref)
		default:
			image.RepoTags = append(image.RepoTags, ref)
		}
	}
	return nil
}

// PullRequest has its Login as config.json does.
type PullRequest struct{ Name, Login string }

func (d *Daemon) Pull(request PullRequest, digest *string) error {
	ref, err := parseReference(request.Name)
	if err != nil {
		return err
	}
	id, found, err := fetchManifest(ref, request.Login)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.state.Images[ref.String()], d.state.Images[ref.repository()+"@"+found] = id, id
	*digest = found
	return d.save()
}

type TagRequest struct{ Source, Target string }

func (d *Daemon) Tag(request TagRequest, _ *None) error {
	target, err := parseReference(request.Target)
	if err != nil {
		return err
	}
	if target.digest != "" {
		return fmt.Errorf("refusing to create a tag with a digest reference: %s", target)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	id, err := d.imageID(request.Source)
	if err != nil {
		return err
	}
	d.state.Images[target.String()] = id
	return d.save()
}
