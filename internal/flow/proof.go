package flow

// The levels of proof.
const (
	// Proven is as Checked, and a new or changed test fails without the task's other changes.
	Proven = "proven"
	// Checked says that the checks passed, and that nothing was weakened.
	Checked = "checked"
	// ToReview has landed, but a person should look.
	ToReview = "review"
	// Unchecked says that no check ran.
	Unchecked = "unchecked"
)

// Proof says how far a task's commit can be trusted.
type Proof struct {
	Level string `json:"proof,omitempty"`
	// Flags are sentences, each of which names a test, a file or a check.
	Flags []string `json:"flags,omitzero"`
}

// Shown is the proof of a finished task, as a status has it.
func (p Proof) Shown(unchecked bool) Proof {
	if p.Level == "" || p.Level == Checked {
		if p.Level = Checked; unchecked {
			p.Level = Unchecked
		}
	}
	if p.Flags == nil {
		p.Flags = []string{}
	}
	return p
}

// TaskProof is a landed task's proof, once its phase's tests have run.
type TaskProof struct {
	Task string `json:"task"`
	Proof
}
