package mirror

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// manifest is kept as the bytes that came, since any other spelling has another digest.
type manifest struct {
	raw       []byte
	mediaType types.MediaType
	digest    v1.Hash
	children  []v1.Hash
	blobs     []blob
}

// blob is a layer or a configuration.
type blob struct {
	digest v1.Hash
	size   int64
}

// unknownSize is the size of schema 1's layers.
const unknownSize = -1

func (m *manifest) RawManifest() ([]byte, error) { return m.raw, nil }

func (m *manifest) MediaType() (types.MediaType, error) { return m.mediaType, nil }

type signature struct{ Protected string }

// parseManifest goes by the content, as old registries give schema 1 any media type.
func parseManifest(raw []byte) (*manifest, error) {
	var fields struct {
		SchemaVersion     int
		MediaType         types.MediaType
		Config            v1.Descriptor
		Layers, Manifests []v1.Descriptor
		FSLayers          []struct{ BlobSum v1.Hash }
		Signatures        []signature
	}
	if err := json.Unmarshal(raw, &fields); err != nil {
		return nil, failf(Corrupt, "the manifest cannot be read: %v", err)
	}
	m, payload := &manifest{raw: raw, mediaType: fields.MediaType}, raw
	switch {
	case fields.SchemaVersion == 1:
		m.mediaType = types.DockerManifestSchema1
		if len(fields.Signatures) > 0 {
			m.mediaType = types.DockerManifestSchema1Signed
			if payload = signedPayload(raw, fields.Signatures[0]); payload == nil {
				return nil, failf(Corrupt, "the manifest's signature does not match its content")
			}
		}
		for _, layer := range fields.FSLayers {
			m.add(blob{layer.BlobSum, unknownSize})
		}
	case m.mediaType == types.DockerManifestList:
		for _, child := range fields.Manifests {
			m.children = append(m.children, child.Digest)
		}
	case m.mediaType == types.DockerManifestSchema2:
		for _, part := range append(fields.Layers, fields.Config) {
			// Registries do not hold foreign layers, which only Windows images have.
			if part.MediaType.IsDistributable() {
				m.add(blob{part.Digest, part.Size})
			}
		}
	default:
		return nil, failf(Unusable,
			"the manifest is not in Docker's format, so docker 1.13 cannot pull it; push it to its source again as schema 2, "+
				"for example with skopeo copy --format v2s2")
	}
	if slices.ContainsFunc(m.blobs, func(b blob) bool { return b.digest.Algorithm != "sha256" }) ||
		slices.ContainsFunc(m.children, func(child v1.Hash) bool { return child.Algorithm != "sha256" }) {
		return nil, failf(Unusable, "the manifest references a blob or manifest without a SHA-256 digest")
	}
	var err error
	m.digest, _, err = v1.SHA256(bytes.NewReader(payload))
	return m, err
}

// add leaves out repeats: schema 1 lists the empty layer once for each instruction.
func (m *manifest) add(b blob) {
	if !slices.ContainsFunc(m.blobs, func(other blob) bool { return other.digest == b.digest }) {
		m.blobs = append(m.blobs, b)
	}
}

// signedPayload is a schema 1 manifest as it was before it was signed, or nil.
// The digest is of that, since a registry signs it afresh whenever it serves it.
func signedPayload(raw []byte, s signature) []byte {
	var format struct {
		FormatLength int
		FormatTail   string
	}
	header, err := base64.RawURLEncoding.DecodeString(s.Protected)
	if err != nil || json.Unmarshal(header, &format) != nil || format.FormatLength <= 0 || format.FormatLength > len(raw) {
		return nil
	}
	tail, err := base64.RawURLEncoding.DecodeString(format.FormatTail)
	if err != nil {
		return nil
	}
	return slices.Concat(raw[:format.FormatLength], tail)
}

func isDigestOf(digest v1.Hash, content []byte) bool {
	found, _, err := v1.SHA256(bytes.NewReader(content))
	return err == nil && found == digest
}
