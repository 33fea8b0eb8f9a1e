package ray

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// release is a version of Ray, less its patch. The zero release is unknown, and is taken to be a recent one.
type release struct{ major, minor int }

var (
	// v2ByDefault is the first release that turns v2 on under KubeRay. KubeRay's own comments say 2.47, but
	// Ray made the change after that release.
	v2ByDefault   = release{2, 48}
	readsPriority = release{2, 56}

	releaseText = regexp.MustCompile(`^v?(\d{1,3})\.(\d{1,3})\b`)
	// officialTag leaves out other images, whose tags are versions of something else.
	officialTag = regexp.MustCompile(`(?:^|/)(?:rayproject|anyscale)/ray(?:-ml|-llm)?:([12]\..*)`)
)

func (v release) before(other release) bool {
	return v != release{} && cmp.Or(v.major-other.major, v.minor-other.minor) < 0
}

func (v release) String() string { return strconv.Itoa(v.major) + "." + strconv.Itoa(v.minor) }

func releaseOf(text string) (v release) {
	if parts := releaseText.FindStringSubmatch(text); parts != nil {
		v.major, _ = strconv.Atoi(parts[1]) // a few digits
		v.minor, _ = strconv.Atoi(parts[2])
	}
	return v
}

// rayVersion prefers the head's image, which is what runs, to the field that only says so.
func (r *reader) rayVersion(spec yamldoc.Value) release {
	stated := releaseOf(r.Text(spec.Get("rayVersion")))
	tag := officialTag.FindStringSubmatch(r.Text(r.container(spec.Get("headGroupSpec")).Get("image")))
	if tag == nil {
		return stated
	}
	runs := cmp.Or(releaseOf(tag[1]), stated)
	if stated != (release{}) && stated != runs {
		r.Note("rayVersion is %v but the head's image is Ray %v, which is the one that counts.", stated, runs)
	}
	return runs
}

// autoscaler names the one that a RayCluster runs.
func (r *reader) autoscaler(spec yamldoc.Value, ray release) string {
	byDefault := "ray-v2"
	if ray.before(v2ByDefault) {
		byDefault = "ray-v1"
	}
	if !yamldoc.Read(r, spec.Get("enableInTreeAutoscaling"), parse.Bool, false) {
		r.Note("enableInTreeAutoscaling is off, so the cluster keeps its initial size. Try --autoscaler %s.", byDefault)
		return "none"
	}
	options := spec.Get("autoscalerOptions")
	switch version := options.Get("version"); r.Text(version) {
	case "v1", "v2":
		return "ray-" + r.Text(version)
	case "":
	default:
		r.Fail(version.Wrap(input.Unknown("version", r.Text(version), []string{"v1", "v2"})))
	}
	head := r.container(spec.Get("headGroupSpec"))
	for _, e := range slices.Concat(r.List(head.Get("env")), r.List(options.Get("env"))) {
		if r.Text(e.Get("name")) != "RAY_enable_autoscaler_v2" || !e.Get("value").Exists() {
			continue
		}
		if yamldoc.Read(r, e.Get("value"), parse.Bool, true) {
			return "ray-v2"
		}
		return "ray-v1"
	}
	if ray.before(v2ByDefault) {
		r.Note("Ray %v runs autoscaler v1 unless autoscalerOptions.version is v2. "+
			"It is modelled as it is in Ray 2.54.", ray)
	}
	return byDefault
}

// priority returns what a worker group's priority means to the autoscaler. KubeRay fills in 0 where there is none.
func (r *reader) priority(group yamldoc.Value, ray release) int {
	priority := yamldoc.Read(r, group.Get("priority"), parse.Int, 0)
	switch {
	case priority == 0:
	case ray.before(readsPriority):
		r.Note("Group priorities have no effect in Ray %v; they need Ray %v.", ray, readsPriority)
		return 0
	default:
		r.Note("Under ray-v2, a group's priority breaks ties between groups of equal score, as from Ray 2.56. " +
			"Check that your build has Ray's pull request 65244 of August 2026, which passes it on from KubeRay.")
	}
	return priority
}
