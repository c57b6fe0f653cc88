-- A result is found by what was judged. Those of version 1 keep empty keys: nothing says which imgcheck made them.
ALTER TABLE imgcheck_results ADD COLUMN digest TEXT NOT NULL DEFAULT '';      -- of the platform's manifest
ALTER TABLE imgcheck_results ADD COLUMN deployment TEXT NOT NULL DEFAULT '';  -- stands for the command, variables and mounts
ALTER TABLE imgcheck_results ADD COLUMN host_key TEXT NOT NULL DEFAULT '';    -- stands for the profile, the policy and imgcheck's version
CREATE INDEX imgcheck_results_judged ON imgcheck_results (digest, deployment, host_key);

-- For each image and each host that applies to it, the latest result on what the name points at.
-- It is the present verdict while its host_key is in force, and after that only an earlier one.
CREATE TABLE imgcheck_verdicts (
    name     TEXT NOT NULL REFERENCES imgcheck_images ON DELETE CASCADE,
    host     TEXT NOT NULL,
    host_key TEXT NOT NULL,
    verdict  TEXT NOT NULL,  -- empty until the first result
    errors   INTEGER NOT NULL,
    warnings INTEGER NOT NULL,
    headline TEXT NOT NULL,
    check_id TEXT NOT NULL,  -- has the report
    PRIMARY KEY (name, host)
);
CREATE INDEX imgcheck_verdicts_tally ON imgcheck_verdicts (host, host_key, verdict);

INSERT INTO imgcheck_verdicts
SELECT i.name, r.host, '', r.verdict, r.errors, r.warnings, r.headline, r.check_id
FROM imgcheck_images i JOIN imgcheck_results r ON r.check_id = i.check_id;

-- In the order of the lists, so that a page reads only its own rows.
DROP INDEX imgcheck_images_time;
CREATE INDEX imgcheck_images_time ON imgcheck_images (pushed_at DESC, repository, tag, digest);
DROP INDEX imgcheck_pushes_time;
CREATE INDEX imgcheck_pushes_time ON imgcheck_pushes (pushed_at DESC, repository, tag, digest);

DROP INDEX imgcheck_images_check;
CREATE INDEX imgcheck_images_check ON imgcheck_images (check_id, fleet_id);

ALTER TABLE imgcheck_replicas ADD COLUMN version TEXT NOT NULL DEFAULT '';
ALTER TABLE imgcheck_replicas ADD COLUMN problem TEXT NOT NULL DEFAULT '';  -- why it cannot read its profiles

-- Browser sessions that were ended before their cookie expires.
CREATE TABLE imgcheck_sign_outs (
    session    TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

-- Retention goes by the pushes.
DROP INDEX imgcheck_checks_wanted;
