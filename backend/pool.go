package backend

import "github.com/oddci/oddci/box"

// A backend gets its boxes through a Pool. The controller implements it and cannot import
// this package, so package box has the definitions.
type (
	// Pool is whoever has the boxes.
	Pool = box.Pool
	// InstanceSpec is an instance that a job asks for.
	InstanceSpec = box.InstanceSpec
	// InstanceInfo is what an instance runs, and why it may be short of boxes.
	InstanceInfo = box.InstanceInfo
	// MemberChange says that a box has joined an instance, changed or left.
	MemberChange = box.MemberChange
)
