// Package store keeps the service's checks and reports in SQLite or PostgreSQL.
//
// Both run the same SQL. The job queue shares the database, so that a change of state and the
// job that follows from it are committed together; see [Store.Update].
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // registers the driver
)

// ErrNotFound is returned for a check, report or image that does not exist.
var ErrNotFound = errors.New("not found")

// Store is an open database. It is safe for concurrent use.
type Store struct {
	// SQLite has one writing connection, and a pool of readers that never make it wait.
	writer, reader *sql.DB
	postgres       bool
	// turn lines updates up on SQLite, so that an incoming event, which does not pass through Update, waits behind one at most.
	turn chan struct{}
}

// OpenSQLite opens or creates the database in a folder, and brings it to the current version.
func OpenSQLite(ctx context.Context, dir string) (*Store, error) {
	s, err := connectSQLite(dir)
	if err == nil {
		err = s.migrateOrClose(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the database in %s: %w", dir, err)
	}
	return s, nil
}

func connectSQLite(dir string) (*Store, error) {
	path, err := filepath.Abs(filepath.Join(dir, "imgcheck.db"))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// SQLite would make the file readable by everyone. It gives its other files this one's mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	common := location.String() + "?_pragma=busy_timeout(10000)"
	// With synchronous(FULL), an event that was answered survives a power cut.
	writer, err := sql.Open("sqlite", common+"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_txlock=immediate")
	if err != nil {
		return nil, err
	}
	reader, err := sql.Open("sqlite", common+"&_pragma=query_only(ON)")
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	limitConnections(writer, 1)
	limitConnections(reader, 4)
	return &Store{writer: writer, reader: reader, turn: make(chan struct{}, 1)}, nil
}

// OpenPostgres connects to a database and brings it to the current version.
func OpenPostgres(ctx context.Context, address string) (*Store, error) {
	s, err := connectPostgres(address)
	if err == nil {
		err = s.migrateOrClose(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the PostgreSQL database: %w", err)
	}
	return s, nil
}

func connectPostgres(address string) (*Store, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		// The parser's own message quotes the address, and cannot always find the password in it.
		return nil, errors.New("its address must look like postgres://USER:PASSWORD@HOST/NAME, with special characters percent-encoded, and any files that it names must be readable")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	db := stdlib.OpenDB(*config)
	limitConnections(db, 10)
	return &Store{writer: db, reader: db, postgres: true}, nil
}

func limitConnections(db *sql.DB, n int) {
	db.SetMaxOpenConns(n)
	db.SetMaxIdleConns(n)
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	var n int
	return s.reader.QueryRowContext(ctx, `SELECT count(*) FROM imgcheck_migrations`).Scan(&n)
}

// Driver returns the job queue's access to the database.
func (s *Store) Driver() riverdriver.Driver[*sql.Tx] {
	if s.postgres {
		return riverdatabasesql.New(s.writer)
	}
	return riversqlite.New(s.writer)
}

// Tx is a transaction. SQL is for inserting jobs into it.
type Tx struct{ SQL *sql.Tx }

// Update runs change in a transaction, and commits it unless change fails.
// On SQLite every other writer waits meanwhile, so change must not touch the network, nor write but through tx.
func (s *Store) Update(ctx context.Context, change func(tx *Tx) error) error {
	if s.turn != nil {
		select {
		case s.turn <- struct{}{}:
			defer func() { <-s.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // fails only after a commit, or on a connection that is dropped anyway
	if err := change(&Tx{tx}); err != nil {
		return err
	}
	return tx.Commit()
}

// querier is a connection pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// collect runs a query and scans each row into the fields of a new T.
func collect[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) ([]*T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []*T
	for rows.Next() {
		value := new(T)
		if err := rows.Scan(fields(value)...); err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, rows.Err()
}

// first is collect for a query that should match one row.
func first[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) (*T, error) {
	all, err := collect(ctx, q, fields, query, args...)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, ErrNotFound
	}
	return all[0], nil
}

// itself is the fields function for a query of one column.
func itself[T any](value *T) []any { return []any{value} }

// changed runs a statement and reports whether it touched any row.
func changed(ctx context.Context, q querier, statement string, args ...any) (bool, error) {
	result, err := q.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// arguments numbers the parameters of a query that is put together from parts.
type arguments []any

func (a *arguments) add(value any) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a))
}

// list adds values as a list in brackets.
func (a *arguments) list(values ...any) string {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = a.add(value)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// millis scans a stored time, where zero means never.
type millis struct{ into *time.Time }

func (m millis) Scan(value any) error {
	n, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a stored time is a %T", value)
	}
	if n != 0 {
		*m.into = time.UnixMilli(n).UTC()
	}
	return nil
}

func now() int64 { return time.Now().UnixMilli() }

// storable removes what PostgreSQL refuses in text.
func storable(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD")
}
