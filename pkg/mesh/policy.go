package mesh

// Policy says how each proxy spreads load over a service. A zero field stands for its default.
// Its JSON is part of what explain and diff print.
type Policy struct {
	// LoadBalancer is roundRobin, leastRequest or random. It excludes Hash.
	LoadBalancer string      `json:"loadBalancer,omitempty"`
	Hash         HashKey     `json:"hash,omitzero"`
	Limits       Limits      `json:"limits,omitzero"`
	RetryBudget  RetryBudget `json:"retryBudget,omitzero"`
	Outliers     Outliers    `json:"outliers,omitzero"`
}

// HashBalancer stands for any hash key. The key itself belongs to routes, and not to a backend.
const HashBalancer = "hash"

// Balancer is HashBalancer if the policy hashes, and else its LoadBalancer.
func (p *Policy) Balancer() string {
	if p.Hash != (HashKey{}) {
		return HashBalancer
	}
	return p.LoadBalancer
}

// HashKey names the part of a request that tells users apart. At most one field is set.
type HashKey struct {
	Cookie string `json:"cookie,omitempty"`
	Header string `json:"header,omitempty"`
}

// Limits bound the load that one proxy puts on a backend. Zero means no limit.
type Limits struct {
	MaxConnections     int `json:"maxConnections,omitempty"`
	MaxPendingRequests int `json:"maxPendingRequests,omitempty"`
	MaxRequests        int `json:"maxRequests,omitempty"`
}

// RetryBudget bounds retries as a share of the requests under way.
type RetryBudget struct {
	Percentage int `json:"percentage,omitempty"`
	MinRetries int `json:"minRetries,omitempty"`
}

// Outliers ejects endpoints that keep failing.
type Outliers struct {
	ConsecutiveErrors     int `json:"consecutiveErrors,omitempty"`
	IntervalMillis        int `json:"intervalMillis,omitempty"`
	EjectionMillis        int `json:"ejectionMillis,omitempty"`
	MaxEjectionPercentage int `json:"maxEjectionPercentage,omitempty"`
}
