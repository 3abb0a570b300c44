package svix

import "encoding/json"

// These types hold the fields that an export needs, under the names in Svix's SDK. Version 2
// of the SDK renamed rateLimit to throttleRate and filterTypes to eventTypes, so both are read.

type page[Item any] struct {
	Data     []Item `json:"data"`
	Iterator string `json:"iterator"`
	Done     bool   `json:"done"`
}

type rateLimits struct {
	RateLimit    float64 `json:"rateLimit"`
	ThrottleRate float64 `json:"throttleRate"`
}

type application struct {
	ID       string            `json:"id"`
	UID      string            `json:"uid"`
	Name     string            `json:"name"`
	Metadata map[string]string `json:"metadata"`
	rateLimits
}

type endpoint struct {
	ID          string            `json:"id"`
	UID         string            `json:"uid"`
	URL         string            `json:"url"`
	Description string            `json:"description"`
	Disabled    bool              `json:"disabled"`
	FilterTypes []string          `json:"filterTypes"`
	EventTypes  []string          `json:"eventTypes"`
	Channels    []string          `json:"channels"`
	Metadata    map[string]string `json:"metadata"`
	rateLimits
}

// details are the parts of an endpoint that each take a call of their own.
type details struct {
	secret struct {
		Key string `json:"key"`
	}
	headers struct {
		Headers   map[string]string `json:"headers"`
		Sensitive []string          `json:"sensitive"` // Names whose values Svix does not reveal.
	}
	transformation struct {
		Enabled bool   `json:"enabled"`
		Code    string `json:"code"`
	}
	transformationRefused bool
}

// A destination is a receiver that is not a plain endpoint, such as a queue or a bucket.
type destination struct {
	ID   string `json:"id"`
	Type string `json:"type"`
}

type eventType struct {
	Name         string                     `json:"name"`
	Description  string                     `json:"description"`
	Archived     bool                       `json:"archived"`
	Deprecated   bool                       `json:"deprecated"`
	FeatureFlag  string                     `json:"featureFlag"`
	FeatureFlags []string                   `json:"featureFlags"`
	Schemas      map[string]json.RawMessage `json:"schemas"` // JSON Schemas, by version.
}
