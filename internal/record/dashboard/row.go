package dashboard

import (
	"encoding/json"
	"maps"
	"strings"
)

// kind is a kind of row, by its name in the state API.
type kind string

const (
	nodes  kind = "nodes"
	groups kind = "placement_groups"
	actors kind = "actors"
	tasks  kind = "tasks"
	// drivers are asked for only to divide the tasks, and are not kept.
	drivers kind = "jobs"
)

// identity is the fields that name a row.
type identity struct {
	Task    string `json:"task_id,omitempty"`
	Attempt int    `json:"attempt_number,omitempty"`
	Actor   string `json:"actor_id,omitempty"`
	Group   string `json:"placement_group_id,omitempty"`
	Node    string `json:"node_id,omitempty"`
}

// key tells a row from all others.
type key struct {
	kind kind
	identity
}

// row is all that is kept of any kind of row. Whatever else Ray sends is never decoded.
type row struct {
	identity
	Type       string `json:"type,omitempty"`
	State      string `json:"state,omitempty"`
	Job        string `json:"job_id,omitempty"`
	CreatorJob string `json:"creator_job_id,omitempty"`
	Parent     string `json:"parent_task_id,omitempty"`

	Required resources `json:"required_resources,omitzero"`
	Selector any       `json:"label_selector,omitempty"`
	Events   []struct {
		State string  `json:"state"`
		At    float64 `json:"created_ms"`
	} `json:"events,omitempty"`
	Created json.Number `json:"creation_time_ms,omitempty"`
	Start   json.Number `json:"start_time_ms,omitempty"`
	End     json.Number `json:"end_time_ms,omitempty"`

	Bundles []struct {
		Resources resources `json:"unit_resources"`
		Selector  any       `json:"label_selector,omitempty"`
		Node      string    `json:"node_id,omitempty"`
	} `json:"bundles,omitempty"`
	Stats struct {
		Received json.Number `json:"creation_request_received_ns,omitempty"`
		Latency  json.Number `json:"end_to_end_creation_latency_us,omitempty"`
	} `json:"stats,omitzero"`

	Head   bool              `json:"is_head_node,omitempty"`
	Total  resources         `json:"resources_total,omitzero"`
	Labels map[string]string `json:"labels,omitempty"`
}

func (r *row) key(of kind) key {
	switch of {
	case tasks:
		return key{of, identity{Task: r.Task, Attempt: r.Attempt}}
	case actors:
		return key{of, identity{Actor: r.Actor}}
	case groups:
		return key{of, identity{Group: r.Group}}
	default:
		return key{of, identity{Node: r.Node}}
	}
}

// ended does not go by a task's state alone, which Ray takes from the event with the highest number.
func (r *row) ended(of kind) bool {
	switch r.State {
	case "FINISHED", "FAILED", "DEAD", "REMOVED":
		return true
	}
	return of == tasks && r.End != ""
}

// resources is one of Ray's maps of amounts.
type resources map[string]float64

// MarshalJSON takes the address out of a resource such as node:10.0.0.1.
func (r resources) MarshalJSON() ([]byte, error) {
	kept := maps.Clone(map[string]float64(r))
	for name, amount := range r {
		if strings.HasPrefix(name, "node:") && name != "node:__internal_head__" {
			delete(kept, name)
			kept["node:"] = amount
		}
	}
	return json.Marshal(kept)
}
