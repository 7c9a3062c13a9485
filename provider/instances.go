package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/controller/instances"
)

// Instance implements [API].
func (p *Provider) Instance(_ context.Context, id uuid.UUID) (Instance, error) {
	instance, err := p.controller.Instance(id)
	if err != nil {
		return Instance{}, translate(err)
	}
	return p.describe(instance, p.engine.RunningOn()[id]), nil
}

// Instances implements [API].
func (p *Provider) Instances(context.Context) ([]Instance, error) {
	all, jobs := []Instance{}, p.engine.RunningOn()
	for _, instance := range p.controller.Instances() {
		all = append(all, p.describe(instance, jobs[instance.ID]))
	}
	return all, nil
}

// nameLabel is the label that keeps what a blob of the image is called.
func nameLabel(digest box.Digest) string { return "name-" + digest.String() }

func namedBlobs(image box.Image) []box.Digest {
	return append(slices.Collect(maps.Values(image.Programs)), image.Data)
}

func labelsOf(request *InstanceRequest) map[string]string {
	labels := map[string]string{instances.LabelOwner: request.Owner}
	for digest, name := range request.Names.Only(namedBlobs(request.Image)) {
		labels[nameLabel(digest)] = name
	}
	return labels
}

func (p *Provider) describe(stored controller.Instance, jobs []uuid.UUID) Instance {
	labels := stored.Labels
	stored.Labels = nil
	instance := Instance{Instance: stored, Owner: labels[instances.LabelOwner], Jobs: jobs, Waits: p.whyShort(&stored)}
	instance.Job, _ = uuid.Parse(labels[instances.LabelJob]) // a user's instance has none
	var ofJob backend.Names
	if instance.Job != uuid.Nil {
		ofJob = p.engine.Names(instance.Job)
	}
	for _, digest := range namedBlobs(stored.Image) {
		instance.Names.Add(digest, ofJob[digest])
		instance.Names.Add(digest, labels[nameLabel(digest)])
	}
	return instance
}

func (p *Provider) whyShort(in *controller.Instance) string {
	woken := in.Busy + in.Loading
	if in.Released || in.Error != "" || woken >= in.Size {
		return ""
	}
	for _, cell := range p.controller.Cells() {
		if cell.Health == centre.Silent && len(cell.Serves) > 0 {
			return fmt.Sprintf("cell %s is silent, and no box is woken until it is heard, lost or drained", cell.Shards)
		}
	}
	switch {
	case in.Stale:
		return "the station is behind with heartbeats, and wakes no box until it has caught up"
	case in.Available > 0:
		return ""
	case in.Suitable > woken+in.Leaving:
		return fmt.Sprintf("the other suitable boxes (%d) are taken by other jobs or instances, or paused", in.Suitable-woken-in.Leaving)
	case !p.controller.Census().Settled:
		return "the audience is still being counted"
	case in.Suitable == 0:
		return "no box of the audience meets its requirements and can run its image"
	}
	return "the audience has no more boxes that suit it"
}
