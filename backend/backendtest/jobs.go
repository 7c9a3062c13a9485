package backendtest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/box"
)

// Put stores an input or common data.
func (s *Simulation) Put(content []byte) box.Digest {
	digest, _, err := s.store.Blobs.Put(context.Background(), bytes.NewReader(content))
	return must(digest, err)
}

// Submit starts a job, and returns when that is durable.
func (s *Simulation) Submit(spec backend.JobSpec) (uuid.UUID, error) {
	id := s.newID()
	record := &journal.Job{ID: id, Start: journal.NewStart(spec, binary.BigEndian.Uint64(id[8:]))}
	record.Submitted = s.now
	return record.ID, s.start(record)
}

func (s *Simulation) start(record *journal.Job) (err error) {
	if s.driver == nil {
		return errors.New("the station is down: restart it")
	}
	record.Spec, err = journal.CopySpec(record.Spec)
	if err != nil {
		return err
	}
	driver, durable := s.driver, false
	if err := s.scheduler.Start(record, func() { durable = true }); err != nil {
		return err
	}
	delete(s.ended, record.ID)
	s.runUntil(s.now.Add(time.Hour), func() bool { return durable || s.driver != driver })
	return nil
}

// Wait lets time pass until the job ends, but no longer than limit.
func (s *Simulation) Wait(job uuid.UUID, limit time.Duration) backend.JobStatus {
	s.runUntil(s.now.Add(limit), func() bool { return s.ended[job].State != "" })
	return s.Status(job)
}

// Status returns the job's status, which is zero for an unknown job.
func (s *Simulation) Status(job uuid.UUID) backend.JobStatus {
	if status, running := s.scheduler.Status(job, true); running {
		return status
	}
	return s.ended[job]
}

// Cancel stops a job, and returns when that is durable.
func (s *Simulation) Cancel(job uuid.UUID) {
	if s.Status(job).State == backend.Running {
		s.scheduler.Cancel(job)
		s.Wait(job, time.Second)
	}
}

// Resume cancels the job if it is running, and starts it again.
func (s *Simulation) Resume(job uuid.UUID, options backend.ResumeOptions) error {
	s.Cancel(job)
	record, err := s.load(job)
	if err == nil {
		err = record.Resume(options)
	}
	if err == nil {
		_, err = s.store.CountResults(context.Background(), record)
	}
	if err != nil {
		return err
	}
	return s.start(record)
}

func (s *Simulation) load(job uuid.UUID) (*journal.Job, error) {
	return journal.LoadJob(context.Background(), s.log, job)
}

// Output returns what [backend.Jobs.Output] writes.
func (s *Simulation) Output(job uuid.UUID) ([]byte, error) {
	record, err := s.load(job)
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	err = s.store.JobOutput(context.Background(), record, &output)
	return output.Bytes(), err
}

// Log returns what [backend.Jobs.Log] yields.
func (s *Simulation) Log(job uuid.UUID) (tasks []backend.TaskRecord, err error) {
	record, err := s.load(job)
	if err != nil {
		return nil, err
	}
	for task, err := range s.store.TaskLog(context.Background(), record) {
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

// Credit tells a ledger of the accepted work beyond its cursor.
func (s *Simulation) Credit(ledger backend.Ledger) error {
	return s.store.Credit(context.Background(), ledger)
}
