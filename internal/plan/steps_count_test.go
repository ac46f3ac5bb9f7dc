package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStepThatCountsOnIsKept(t *testing.T) {
	const ab, abc = "steps: T1 A, T2 B", "steps: T1 A, T2 B, T3 C"
	for text, want := range map[string]string{
		"## Implementation\n### Store\n#### 1. A\n### Validation\n#### 2. B\n### Page\n#### 3. C\n": abc,
		"## Implementation\n### Validation\n#### 1. A\n### Page\n#### 2. B\n":                       ab,
		"## Implementation\n### Store\n#### 1. A\n### Validation\n#### 2. B\n#### 3. C\n":           abc,
		"## Implementation\n1. A\n### Validation\n2. B\n":                                           ab,
		"## Store\n### Step 1: A\n## Edge cases\n### Step 2: B\n## Page\n### Step 3: C\n":           abc,
		"## Store\n### Step 1: A\n## Testing\n### Step 2: B\n":                                      ab,
		"## Store changes\n### 1. A\n## Mailer\n### 2. B\n":                                         ab,
		"## Changes\n### Store\n#### 1.1 A\n### Validation\n#### 2.1 B\n#### 2.2 C\n":               "steps: T1.1 A, T2.1 B, T2.2 C",

		"## Changes\n### 1. A\n### 2. B\n## Out of scope\n### 3. x\n":              ab,
		"## Changes\n### 1. A\n### 2. B\n## Risks\n### 3. x\n":                     ab,
		"## Changes\n### 1. A\n### 2. B\n## Manual testing\n### 3. x\n":            ab,
		"## Changes\n### 1. A\n### 2. B\n## Tests\n### 1. x\n### 2. y\n### 3. z\n": ab,
		"## 1. Changes\n1. A\n2. B\n## 3. Mailer\n":                                ab,
	} {
		p := planOf(t, text)
		assert.Equal(t, want, readingOf(p), text)
		assert.NotContains(t, warningsOf(p), "number ", text)
	}
}

func TestAGapInTheNumbersIsPointedOut(t *testing.T) {
	for text, want := range map[string]string{
		"## Steps\n1. A\n3. C\n":           "line 3: the steps go from number 1 to 3",
		"## Step 2: B\n## Step 3: C\n":     "line 1: the steps start at number 2",
		"## Step 1.1: A\n## Step 1.3: C\n": "from number 1.1 to 1.3",
		"## Step 0: A\n## Step 1a: B\n## Step 1b: C\n## Step 2: D\n## Step 2.5: E\n## Step 3: F\n": "",
	} {
		warnings := warningsOf(planOf(t, text))
		assert.Contains(t, warnings, want)
		assert.Equal(t, want == "", warnings == "", warnings)
	}
}

func TestASectionThatAsksForWorkAndHasNoStepIsPointedOut(t *testing.T) {
	const steps = "## Implementation\n### 1. A\nKeep each picture that a member sends, and show it in the header.\n"
	for part, asks := range map[string]bool{
		"## Tests\n1. Add ´api/avatar_test.go´\n":             true,
		"## Testing\n- ´web/Header.test.tsx´: the initials\n": true,
		"## Test plan\nWrite unit tests for the limits.\n":    true,
		"## Documentation\n- Update ´README.md´\n":            true,
		"## Steps to validate the size\n1. Add a limit\n":     true,
		"## Page changes\n- Add a picker\n":                   true,
		"## Tests\n- ´go test ./api/avatar_test.go´\n":        false,
		"## Manual testing\n1. Create a test account\n":       false,
		"## Verification\n1. Add a picture\n":                 false,
		"## Risks\n- Add a limit later\n":                     false,
	} {
		warnings := warningsOf(planOf(t, steps+part))
		if asks {
			assert.Regexp(t, `^line 4: "[\w ]+" seems to ask for work but holds no step`, warnings, part)
		} else {
			assert.NotContains(t, warnings, "ask for work", part)
		}
	}
}
