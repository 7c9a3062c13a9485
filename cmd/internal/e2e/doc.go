// Package e2e tests the product as it is deployed: oddci, pna and nats-server as
// real processes on loopback, which are killed, frozen and starved of disk.
package e2e
