// Package rest holds what the HTTP API's handler and client must agree on.
package rest

import (
	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
)

// Prefix starts every versioned path.
const Prefix = "/api/v1"

// IdempotencyKey is the header that makes a submission safe to repeat.
const IdempotencyKey = "Idempotency-Key"

// The sizes of a list's page.
const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// Blob answers an upload.
type Blob struct {
	Digest box.Digest `json:"digest"`
	Size   int64      `json:"size"`
}

// Submitted answers a submission.
type Submitted struct {
	Job uuid.UUID `json:"job"`
}

// Jobs is a page of jobs.
type Jobs struct {
	Jobs []backend.JobStatus `json:"jobs"`
	Next string              `json:"next,omitempty"`
}

// Instances is all of them, since a control file has room for few.
type Instances struct {
	Instances []provider.Instance `json:"instances"`
}

// Resize asks for another size.
type Resize struct {
	Size *int `json:"size"`
}

// History is samples, the oldest first.
type History struct {
	Samples []provider.Sample `json:"samples"`
}

// Bans is the banned boxes, in the order of their ids.
type Bans struct {
	Boxes []box.ID `json:"boxes"`
}

// NewAccount asks for an account.
type NewAccount struct {
	Name string `json:"name"`
	account.Settings
}

// AccountChange asks for other settings.
type AccountChange struct {
	account.Settings
	OldPassword string `json:"old_password,omitempty"`
}

// Renewal asks for another token.
type Renewal struct {
	Password string `json:"password,omitempty"`
}

// Accounts is a page of accounts.
type Accounts struct {
	Accounts     []account.Account `json:"accounts"`
	DefaultQuota account.Resources `json:"default_quota"`
	Next         string            `json:"next,omitempty"`
}

// Token is an account's token, or one that enrols its boxes.
type Token struct {
	Name  string `json:"name"`
	Token string `json:"token"`
}

// Registration says whether strangers may make accounts.
type Registration struct {
	Open bool `json:"open"`
}
