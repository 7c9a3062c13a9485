package monitor

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/oddci/oddci/carousel/inspect"
	"github.com/oddci/oddci/tsmux"
)

// countedChecks measure how many packets or sections were at fault.
var countedChecks = []string{"1.1", "1.2", "1.4", "2.1", "2.2", "2.6", "3.3", "3.4", "3.9", "3.10", "data-crc"}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("oddci_monitor_"+name, help, append([]string{"input"}, labels...), nil)
}

var (
	inputUp      = describe("input_up", "1 while the input delivers packets.")
	packets      = describe("packets_total", "Packets received.")
	pidPackets   = describe("pid_packets_total", "Packets received on a PID.", "pid")
	activeAlarms = describe("alarms", "Alarms that are raised now.", "check")
	raisedAlarms = describe("alarms_raised_total", "Alarms that have been raised.", "check")
	checkErrors  = describe("errors_total", "Packets or sections that have failed a check.", "check")
)

// Metrics returns the page that Prometheus reads.
func (m *Monitor) Metrics() http.Handler {
	checks := inspect.CheckIDs()
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			for _, in := range m.inputs {
				for _, metric := range in.metrics(checks) {
					out <- metric
				}
			}
		}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

func (in *input) metrics(checks []string) (list []prometheus.Metric) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	add := func(d *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
		list = append(list, prometheus.MustNewConstMetric(d, kind, value, append([]string{in.name}, labels...)...))
	}
	up := 0.0
	if in.up {
		up = 1
	}
	add(inputUp, prometheus.GaugeValue, up)
	add(packets, prometheus.CounterValue, float64(in.framing.Packets))
	active := in.alarms.active()
	for _, check := range checks {
		add(activeAlarms, prometheus.GaugeValue, float64(active[check]), check)
		add(raisedAlarms, prometheus.CounterValue, float64(in.alarms.raised[check]), check)
	}
	for _, check := range countedChecks {
		add(checkErrors, prometheus.CounterValue, in.errors[check], check)
	}
	for pid := range tsmux.PIDNull + 1 {
		if count := in.analyser.Stats(pid).Packets; count > 0 {
			add(pidPackets, prometheus.CounterValue, float64(count), pid.String())
		}
	}
	return list
}
