package agent

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// listPrices holds standard, short-context rates, by prefix of the model's name, and no launch discounts. Anthropic's are
// from platform.claude.com/docs/en/about-claude/pricing. Those of OpenAI and Google, and of the newest Claude models, can
// be checked against the catalogue in the npm package @earendil-works/pi-ai. A model with no cache pays the full rate.
var listPrices = map[string]Price{
	"claude-fable":       {8, 0.2, 40},
	"claude-fable-5":     {10, 1, 50},
	"claude-fable-5-1":   {10, 0.25, 50},
	"claude-fable-5-2":   {8, 0.2, 40},
	"claude-mythos-5":    {10, 1, 50},
	"claude-mythos-5-1":  {10, 0.25, 50},
	"claude-opus":        {4, 0.2, 20},
	"claude-opus-4":      {15, 1.5, 75},
	"claude-opus-4-5":    {5, 0.5, 25},
	"claude-opus-4-6":    {5, 0.5, 25},
	"claude-opus-4-7":    {5, 0.5, 25},
	"claude-opus-4-8":    {5, 0.5, 25},
	"claude-opus-5":      {5, 0.5, 25},
	"claude-opus-5-5":    {4, 0.2, 20},
	"claude-opus-5-6":    {4, 0.2, 20},
	"claude-sonnet":      {2, 0.1, 10},
	"claude-sonnet-4":    {3, 0.3, 15},
	"claude-sonnet-5":    {2, 0.2, 10},
	"claude-sonnet-5-5":  {2, 0.1, 10},
	"claude-sonnet-5-6":  {2, 0.1, 10},
	"claude-haiku":       {0.1, 0.01, 0.5},
	"claude-haiku-4":     {1, 0.1, 5},
	"gpt-4.1":            {2, 0.5, 8},
	"gpt-4.1-mini":       {0.4, 0.1, 1.6},
	"gpt-4o":             {2.5, 1.25, 10},
	"gpt-4o-mini":        {0.15, 0.075, 0.6},
	"gpt-5":              {1.25, 0.125, 10},
	"gpt-5-mini":         {0.25, 0.025, 2},
	"gpt-5.1":            {1.25, 0.125, 10},
	"gpt-5.1-codex-mini": {0.25, 0.025, 2},
	"gpt-5.2":            {1.75, 0.175, 14},
	"gpt-5.2-pro":        {21, 21, 168},
	"gpt-5.3":            {1.75, 0.175, 14},
	"gpt-5.4":            {2.5, 0.25, 15},
	"gpt-5.4-mini":       {0.75, 0.075, 4.5},
	"gpt-5.4-nano":       {0.2, 0.02, 1.25},
	"gpt-5.4-pro":        {30, 30, 180},
	"gpt-5.5":            {5, 0.5, 30},
	"gpt-5.5-pro":        {30, 30, 180},
	"gpt-5.6":            {4, 0.4, 20},
	"gpt-5.6-cyber":      {12.5, 1.25, 75},
	"gpt-5.6-terra":      {2, 0.2, 12},
	"gpt-5.6-luna":       {0.2, 0.02, 1.2},
	"gpt-6-astra":        {10, 1, 50},
	"gpt-6-cyber":        {20, 2, 100},
	"gpt-6-sol":          {2, 0.2, 10},
	"gpt-6-luna":         {0.1, 0.01, 0.5},
	"gpt-6.1-sol":        {2, 0.1, 10},
	"gpt-6.1-terra":      {1, 0.05, 5},
	"gpt-6.2-astra":      {8, 0.4, 40},
	"gpt-6.2-sol":        {2, 0.1, 10},
	"gpt-6.3-astra":      {8, 0.4, 40},

	"gemini-2.5-pro":        {1.25, 0.125, 10},
	"gemini-2.5-flash":      {0.3, 0.03, 2.5},
	"gemini-2.5-flash-lite": {0.1, 0.01, 0.4},
	"gemini-3-pro":          {2, 0.2, 12},
	"gemini-3-flash":        {0.5, 0.05, 3},
	"gemini-3.1-pro":        {2, 0.2, 12},
	"gemini-3.1-flash-lite": {0.25, 0.025, 1.5},
	"gemini-3.5-flash":      {1.5, 0.15, 9},
	"gemini-3.5-flash-lite": {0.3, 0.03, 2.5},
	"gemini-3.6-flash":      {1.5, 0.15, 7.5},
	"gemini-3.7-flash":      {1.5, 0.15, 7.5},
	"gemini-3.8-flash":      {1.5, 0.15, 7.5},
	"gemini-4-argon":        {4, 0.2, 20},
	"gemini-4-carbon":       {4, 0.2, 20},
	"gemini-4-hydrogen":     {1.5, 0.075, 7.5},
	"gemini-4-neon":         {3, 0.15, 15},
}

// The vendors, by how their models' names begin.
const (
	anthropic = "claude-"
	openAI    = "gpt-"
	google    = "gemini-"
)

var families = []string{anthropic, openAI, google}

// highestPrice stands in for a price that is not known: the highest of each rate, among the models of the vendor in the
// model's name, or else of the CLI's vendor.
func highestPrice(model, vendor string) (highest Price) {
	if i := slices.IndexFunc(families, func(family string) bool { return strings.Contains(model, family) }); i >= 0 {
		vendor = families[i]
	}
	for prefix, p := range listPrices {
		if strings.HasPrefix(prefix, vendor) {
			highest = Price{max(highest.Input, p.Input), max(highest.CachedInput, p.CachedInput),
				max(highest.Output, p.Output)}
		}
	}
	return highest
}

// StandInPrice returns the price at which c's model will be counted, if c names a model that has no known price.
func StandInPrice(c Choice, own map[string]Price) (Price, bool) {
	agent, err := find(c.Name)
	if err != nil || c.Model == "" {
		return Price{}, false
	}
	vendor, aliases := agent.models()
	name, _, _ := strings.Cut(c.Model, "[") // as in sonnet[1m]
	if _, known := priceOf(c.Model, own); known || vendor == "" || slices.Contains(aliases, name) {
		return Price{}, false
	}
	return highestPrice(c.Model, vendor), true
}

// priceOf looks in the user's table, then in the built-in one. There, another release or size of a listed model has no
// known price: they differ by up to twelve times.
func priceOf(model string, own map[string]Price) (Price, bool) {
	if prefix, ok := longestPrefix(own, model); ok {
		return own[prefix], true
	}
	for _, family := range families { // gateways put their own name in front
		if at := strings.Index(model, family); at > 0 {
			model = model[at:]
		}
	}
	if strings.HasPrefix(model, anthropic) { // and some write 4.5 for 4-5
		model = strings.ReplaceAll(model, ".", "-")
	}
	prefix, ok := longestPrefix(listPrices, model)
	if !ok || otherModel.MatchString(model[len(prefix):]) {
		return Price{}, false
	}
	return listPrices[prefix], true
}

// otherModel matches what follows a listed name in that of another model, unlike a date or "-preview".
var otherModel = regexp.MustCompile(`^[.\d]|-(pro|mini|nano|lite)\b`)

func longestPrefix(table map[string]Price, model string) (best string, found bool) {
	for prefix := range table {
		if strings.HasPrefix(model, prefix) && len(prefix) >= len(best) {
			best, found = prefix, true
		}
	}
	return best, found
}

// tokens are counts that do not overlap.
type tokens struct{ input, cacheWrite, cacheRead, output int64 }

func (t tokens) plus(o tokens) tokens {
	return tokens{t.input + o.input, t.cacheWrite + o.cacheWrite, t.cacheRead + o.cacheRead, t.output + o.output}
}

func (t tokens) total() int64 { return t.input + t.cacheWrite + t.cacheRead + t.output }

// cacheWriteFactor is what a write to the cache costs, as a multiple of plain input.
const cacheWriteFactor = 1.25

func (t tokens) cost(p Price) float64 {
	input := float64(t.input) + cacheWriteFactor*float64(t.cacheWrite)
	return max(0, input*p.Input+float64(t.cacheRead)*p.CachedInput+float64(t.output)*p.Output) / 1e6
}

// meter holds what a run has consumed.
type meter struct {
	model, vendor string
	// billed is the agent's own latest figure for the whole run so far, which covers billedTokens.
	billed       *float64
	billedTokens tokens
	// unbilled is what no figure covers, by model.
	unbilled map[string]tokens
}

func (m *meter) add(model string, t tokens) {
	if m.unbilled == nil {
		m.unbilled = map[string]tokens{}
	}
	m.unbilled[model] = m.unbilled[model].plus(t)
}

func (m *meter) usage(prices map[string]Price) Usage {
	u := Usage{Model: oneLine(m.model, maxName)}
	total := m.billedTokens
	for _, model := range slices.Sorted(maps.Keys(m.unbilled)) {
		t := m.unbilled[model]
		if t == (tokens{}) {
			continue
		}
		total = total.plus(t)
		price, known := priceOf(model, prices)
		if !known {
			price, u.Unpriced = highestPrice(model, m.vendor), true
		}
		u.CostUSD += t.cost(price)
		u.Known, u.Estimated = true, true
	}
	if m.billed != nil {
		u.CostUSD += *m.billed
		u.Known = true
	}
	u.InputTokens, u.CachedTokens, u.OutputTokens = total.input+total.cacheWrite, total.cacheRead, total.output
	return u
}
