package backup

import "github.com/shiftctl/shiftctl/internal/render"

const builderPodPath = render.PodsDir + "/etcd-restore.yaml"
