package server_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/imgcheck/imgcheck/internal/dev/servertest"
)

// BenchmarkWebhook sends push events as fast as they are answered. Each is for a new tag of one image,
// and the workers resolve them meanwhile, as they would in use.
func BenchmarkWebhook(b *testing.B) {
	for _, database := range []string{"SQLite", "PostgreSQL"} {
		for _, senders := range []int{1, 16} {
			b.Run(fmt.Sprintf("%s/senders=%d", database, senders), func(b *testing.B) {
				m := startMemoryRegistry(b)
				s := newService(b, "--registry", m.host, "--reload-every", "2s", "--max-queue", "10000000")
				if database == "PostgreSQL" {
					s.args = append(s.args, "--database", servertest.StartPostgres(b).URL)
				}
				digest := s.start().announce(m, "app", "first", healthy("app").V1())
				s.finished("")

				keepAlive := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
				took := make([]time.Duration, b.N)
				var next atomic.Int64
				var all sync.WaitGroup
				b.ResetTimer()
				for range senders {
					all.Go(func() {
						for i := next.Add(1) - 1; i < int64(b.N); i = next.Add(1) - 1 {
							began := time.Now()
							response, err := keepAlive.Post(s.url+"/webhook?token="+token, "application/json", strings.NewReader(event(m.host, "app", fmt.Sprint("v", i), digest)))
							if err != nil {
								b.Error(err)
								return
							}
							if answer, _ := io.ReadAll(response.Body); response.Body.Close() != nil || response.StatusCode != http.StatusAccepted {
								b.Errorf("status %d: %s", response.StatusCode, answer)
							}
							took[i] = time.Since(began)
						}
					})
				}
				all.Wait()
				b.StopTimer()
				slices.Sort(took)
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
				for unit, index := range map[string]int{"ms-median": b.N / 2, "ms-p99": b.N * 99 / 100, "ms-max": b.N - 1} {
					b.ReportMetric(took[index].Seconds()*1000, unit)
				}
			})
		}
	}
}
