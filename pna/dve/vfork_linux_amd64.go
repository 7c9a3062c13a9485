package dve

// vfork returns the child's id, zero in the child, or an errno below zero. The child borrows
// the caller's memory until its exec, which saves copying the page tables. So it must not
// return from the calling function, and the parent must return from that at once.
func vfork() (result int)
