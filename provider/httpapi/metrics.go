package httpapi

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/provider"
)

// metrics need no token, so they are sums and name no account, job or box.
type metrics struct {
	requests *prometheus.CounterVec
	page     http.Handler
}

func newMetrics(station *provider.Provider) *metrics {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "oddci_http_requests_total", Help: "Requests to the API."}, []string{"route", "code"})
	registry := prometheus.NewRegistry()
	registry.MustRegister(requests, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collect(station, out) }))
	return &metrics{requests, promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})}
}

func (m *metrics) count(pattern string, next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(prometheus.Labels{"route": pattern}), next)
}

func (m *metrics) serve(c *call) error {
	m.page.ServeHTTP(c.w, c.r)
	return nil
}

type gauges chan<- prometheus.Metric

func (g gauges) one(name, help string, value float64) {
	g <- prometheus.MustNewConstMetric(prometheus.NewDesc("oddci_"+name, help, nil, nil), prometheus.GaugeValue, value)
}

func (g gauges) total(name, help string, value float64) {
	g <- prometheus.MustNewConstMetric(prometheus.NewDesc("oddci_"+name, help, nil, nil), prometheus.CounterValue, value)
}

func (g gauges) byState(name, help string, values map[string]int64) {
	description := prometheus.NewDesc("oddci_"+name, help, []string{"state"}, nil)
	for state, value := range values {
		g <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value), state)
	}
}

func (g gauges) of(name, help string, value float64, labels prometheus.Labels) {
	g <- prometheus.MustNewConstMetric(prometheus.NewDesc("oddci_"+name, help, nil, labels), prometheus.GaugeValue, value)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func collectCells(o *provider.Overview, out gauges) {
	for _, cell := range o.Cells {
		labels := prometheus.Labels{"cell": cell.Name()}
		out.of("cell_boxes", "Boxes that a cell counts.", float64(cell.Boxes), labels)
		out.of("cell_busy_boxes", "Those of them that are busy.", float64(cell.Busy), labels)
		out.of("cell_load", "The share of its heartbeat rate that a cell hears.", cell.Load, labels)
		for _, health := range centre.Healths {
			out.of("cell_health", "1 for how a cell stands.", oneIf(cell.Health == health), prometheus.Labels{"cell": cell.Name(), "health": string(health)})
		}
	}
	for _, channel := range o.Channels {
		labels := prometheus.Labels{"channel": channel.Name}
		out.of("channel_boxes", "Boxes that last heard the station on a channel.", float64(channel.Boxes), labels)
		out.of("channel_boxes_without_signal", "Those of them that no longer hear it.", float64(channel.NoSignal), labels)
		out.of("channel_dark", "1 while most of a channel's boxes no longer hear it.", oneIf(channel.Dark), labels)
	}
}

func collect(station *provider.Provider, out gauges) {
	// A stopped backend lists no jobs, which /healthz explains.
	o, _ := station.Overview(context.Background())
	instances, _ := station.Instances(context.Background())
	jobs, _ := station.List(context.Background())

	out.byState("boxes", "Boxes in the audience, by their own heartbeats.",
		map[string]int64{"idle": int64(o.Idle), "loading": int64(o.Loading), "busy": int64(o.Busy), "paused": int64(o.Paused)})
	out.one("boxes_arriving", "Estimated size of a crowd that is tuning in.", float64(o.Arriving))
	out.total("heartbeats_total", "Heartbeats heard.", float64(o.Heartbeats))
	out.total("heartbeats_dropped_total", "Heartbeats dropped because too many were waiting.", float64(o.HeartbeatsDropped))
	out.one("heartbeats_waiting", "Heartbeats that wait to be heard.", float64(o.HeartbeatsWaiting))
	out.one("census_behind", "1 while the station is behind with heartbeats, and its counts of boxes are out of date.", oneIf(o.Behind))
	out.one("heartbeat_interval_seconds", "Time between one box's heartbeats.", o.IntervalSeconds)
	out.one("carousel_bits_per_second", "The carousel's rate.", float64(o.Broadcast.Bitrate))
	out.one("carousel_cycle_seconds", "Time in which every file is on air once.", o.Broadcast.CycleSeconds)
	collectCells(&o, out)

	missing := 0
	for _, instance := range instances {
		if !instance.Released {
			missing += max(instance.Size-instance.Busy, 0)
		}
	}
	out.one("instances", "Instances on air.", float64(len(instances)))
	out.one("instance_boxes_missing", "Boxes that instances ask for and that are not yet busy.", float64(missing))

	states := map[string]int64{string(backend.Running): 0, string(backend.Done): 0, string(backend.Failed): 0, string(backend.Cancelled): 0}
	tasks, stored := map[string]int64{"running": 0, "done": 0, "failed": 0}, int64(0)
	for _, job := range jobs {
		states[string(job.State)]++
		tasks["running"], tasks["done"], tasks["failed"] = tasks["running"]+job.Running, tasks["done"]+job.Done, tasks["failed"]+job.Failed
		stored += job.StoredBytes
	}
	out.byState("jobs", "Stored jobs.", states)
	out.byState("tasks", "Tasks of stored jobs.", tasks)
	out.one("result_bytes", "Results of stored jobs.", float64(stored))
}
