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

// Lender is who answers for a box: an account, the visitors of one network address or,
// in the zero value, the operator.
type Lender struct {
	Account string
	Network string
}

// StrangerTo reports whether the lender is neither the operator nor a job's owner. All of
// a stranger's boxes have one vote together.
func (l Lender) StrangerTo(owner string) bool {
	return l != Lender{} && (l.Account == "" || l.Account != owner)
}
