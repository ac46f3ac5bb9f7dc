package check

import "time"

// QuickSuite is how long detected tests may take on the base, and still run for every task of a row plan.
const QuickSuite = 30 * time.Second
