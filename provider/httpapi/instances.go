package httpapi

import (
	"net/http"

	"github.com/google/uuid"

	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/internal/rest"
)

func createInstance(c *call) error {
	request, err := decode[provider.InstanceRequest](c, maxSpec)
	if err != nil {
		return err
	}
	instance, err := c.station.CreateInstance(c.ctx, request)
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, instance)
}

func listInstances(c *call) error {
	all, err := c.station.Instances(c.ctx)
	return c.answer(rest.Instances{Instances: all}, err)
}

func showInstance(c *call, id uuid.UUID) error { return c.answer(c.station.Instance(c.ctx, id)) }

func resizeInstance(c *call, id uuid.UUID) error {
	request, err := decode[rest.Resize](c, maxRequest)
	if err != nil {
		return err
	}
	if request.Size == nil {
		return invalid("give the new size")
	}
	return c.acknowledge(c.station.ResizeInstance(c.ctx, id, *request.Size))
}

func releaseInstance(c *call, id uuid.UUID) error {
	return c.acknowledge(c.station.ReleaseInstance(c.ctx, id))
}

func showOverview(c *call) error { return c.answer(c.station.Overview(c.ctx)) }
