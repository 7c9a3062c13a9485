// Package backend describes jobs, and the plugins that decide how they run.
//
// A [JobSpec] is a DAG of blocks. A block's input is cut into records, records
// are dealt to boxes as tasks, and the tasks' results are joined in input order.
// Package engine runs jobs on the boxes of a [Pool]. Package backendtest runs
// the same scheduler in virtual time, on simulated boxes.
//
// The scheduler does the mechanics: leases, retries, the journal, pre and post
// programs, checkpoints and instances. Policy is left to a [Plugin], which
// [Register] makes known by name and [JobSpec.Plugins] chooses for one job.
package backend
