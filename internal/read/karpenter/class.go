package karpenter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/quantity"
)

// The kinds of node class that the built-in instance types serve.
const (
	ec2Class      = "EC2NodeClass"
	autoModeClass = "NodeClass"
	kwokClass     = "KWOKNodeClass"
)

// nodeClass is what decides how much of an AWS machine is left for pods.
type nodeClass struct {
	kind string
	// family is that of the machine image, in lower case.
	family string
	disk   model.Bytes
	// localDisks is set if pods write to the machine's own disks, where it has any.
	localDisks bool
	kubelet
}

func (c *nodeClass) isAWS() bool { return c.kind == ec2Class || c.kind == autoModeClass }

type kubelet struct {
	maxPods, podsPerCore int // or 0
	// kubeReserved replaces the usual reserve of the resources that are marked in replaces.
	kubeReserved, systemReserved model.Resources
	replaces                     map[string]bool
	// The thresholds of eviction are nil for the usual ones.
	memoryThreshold, diskThreshold *threshold
}

// threshold is a size, or a share of a whole.
type threshold struct {
	size  model.Bytes
	share float64
}

type kubeletObject struct {
	MaxPods, PodsPerCore                       scalar
	KubeReserved, SystemReserved, EvictionHard map[string]scalar
}

type classObject struct {
	AMIFamily, InstanceStorePolicy scalar
	AMISelectorTerms               []struct{ Alias scalar }
	BlockDeviceMappings            []struct {
		DeviceName, RootVolume scalar
		EBS                    struct{ VolumeSize scalar }
	}
	EphemeralStorage struct{ Size scalar } // of EKS Auto Mode
	Kubelet          kubeletObject
}

func (s *Site) readClass(all model.Manifests, kind, name string) (nodeClass, error) {
	c := nodeClass{kind: cmp.Or(kind, ec2Class), family: "al2023", disk: 20 * model.GiB}
	if c.kind == autoModeClass {
		c.family, c.disk = "bottlerocket", 80*model.GiB
	}
	at := slices.IndexFunc(all, func(m model.Manifest) bool { return m.Kind == c.kind && m.Name == name })
	if at < 0 {
		if c.isAWS() && name != "" {
			s.notef("No file has the %s %s, so its nodes have a disk of %v and the usual kubelet.",
				c.kind, name, c.disk)
		}
		return c, nil
	}
	f := &fields{of: &all[at]}
	var template struct{ Spec string }
	if err := input.DecodeJSON(f.of.JSON, &template); err == nil && template.Spec != "" {
		s.notef("The spec of %s %s is a template that was not filled in, so its nodes have a disk of %v and "+
			"the usual kubelet.", c.kind, name, c.disk)
		return c, nil
	}
	var o struct{ Spec classObject }
	f.decode(&o)
	c.read(f, &o.Spec)
	return c, f.err
}

func (c *nodeClass) read(f *fields, o *classObject) {
	for _, term := range o.AMISelectorTerms {
		family, _, _ := strings.Cut(string(term.Alias), "@")
		c.family = cmp.Or(family, c.family)
	}
	c.family = strings.ToLower(cmp.Or(string(o.AMIFamily), c.family))
	c.localDisks = o.InstanceStorePolicy == "RAID0"
	c.kubelet = readKubelet(f, &o.Kubelet)
	size := cmp.Or(o.EphemeralStorage.Size, o.volumeOfPods(c.family))
	c.disk = value(f, "the size of the disk", size, quantity.Whole[model.Bytes], c.disk)
}

// volumeOfPods returns the size of the volume that the kubelet writes to, or "".
func (o *classObject) volumeOfPods(family string) (size scalar) {
	device := cmp.Or(map[string]scalar{"bottlerocket": "/dev/xvdb", "ubuntu": "/dev/sda1"}[family], "/dev/xvda")
	for _, volume := range o.BlockDeviceMappings {
		if volume.RootVolume == "true" && volume.EBS.VolumeSize != "" {
			return volume.EBS.VolumeSize
		}
		if family == "custom" || volume.DeviceName == device {
			size = volume.EBS.VolumeSize
		}
	}
	return size
}

func readKubelet(f *fields, o *kubeletObject) kubelet {
	k := kubelet{
		maxPods:         value(f, "maxPods", o.MaxPods, parse.Count, 0),
		podsPerCore:     value(f, "podsPerCore", o.PodsPerCore, parse.Count, 0),
		memoryThreshold: value(f, "evictionHard", o.EvictionHard["memory.available"], readThreshold, nil),
		diskThreshold:   value(f, "evictionHard", o.EvictionHard["nodefs.available"], readThreshold, nil),
		replaces:        map[string]bool{},
	}
	var err error
	k.kubeReserved, err = readResources(o.KubeReserved)
	f.fail("kubeReserved", err)
	k.systemReserved, err = readResources(o.SystemReserved)
	f.fail("systemReserved", err)
	for name := range o.KubeReserved {
		k.replaces[name] = true
	}
	return k
}

func readThreshold(written string) (*threshold, error) {
	number, isShare := strings.CutSuffix(written, "%")
	if !isShare {
		size, err := quantity.Whole[model.Bytes](written)
		return &threshold{size: size}, err
	}
	percent, err := parse.Number(number)
	if err != nil || percent > 100 {
		return nil, input.Errorf("%s is not a percentage", parse.Quote(written)).Fix("write one such as 5%%")
	}
	if percent == 100 { // which turns it off
		percent = 0
	}
	return &threshold{share: percent / 100}, nil
}

func (t *threshold) of(whole model.Bytes) model.Bytes {
	return t.size + model.Bytes(t.share*float64(whole))
}
