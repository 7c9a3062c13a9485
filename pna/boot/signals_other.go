//go:build !unix

package boot

import "os"

// The signals by which an owner pauses a box and resumes it. They are nil on Windows.
var PauseSignal, ResumeSignal os.Signal
