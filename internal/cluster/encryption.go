package cluster

import (
	"encoding/json"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/encryption"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// EncryptionSetting names the variable behind MasterSettings.Encryption, for messages.
const EncryptionSetting = "openshift_encryption_config"

func readEncryption(r *Reader, m *MasterSettings) {
	// It is a mapping, or the file's own text.
	value := r.Value(EncryptionSetting)
	if vars.IsEmpty(value) {
		return
	}
	content, _ := json.Marshal(value)
	if text, isText := value.(string); isText {
		content = []byte(text)
	}
	config, err := encryption.Parse(content)
	if err != nil {
		r.Refuse(EncryptionSetting, err.Error(), "write it like {'kind': 'EncryptionConfig', 'apiVersion': 'v1', 'resources': [...]}")
		return
	}
	for _, resource := range config.Resources() {
		for _, key := range config.Keys(resource) {
			r.AddSecret(key.Secret)
		}
		switch near := vars.Nearest(resource, encryption.CoreResources, 1); {
		case encryption.Encrypts(resource):
		case len(near) > 0:
			r.Refuse(EncryptionSetting, "names the unknown resource "+resource+", so nothing would be encrypted", "did you mean "+near[0]+"?")
		default:
			r.Warn(EncryptionSetting, fmt.Sprintf("names %.60s, which 3.11 stores unencrypted regardless", resource), "remove it")
		}
	}
	switch err := config.Validate(); {
	case err != nil:
		r.Refuse(EncryptionSetting, err.Error(), "correct it; `head -c 32 /dev/urandom | base64` generates a secret")
	case m.APIServerArguments[encryption.Flag] != nil:
		r.Refuse(EncryptionSetting, "is set, but osm_api_server_args also names an encryption config file", "remove "+
			encryption.Flag+" from osm_api_server_args")
	default:
		m.Encryption = config
	}
}
