-- That queue's database, which has one entry that the queue still counts as pending.
BEGIN TRANSACTION;
CREATE TABLE "penstock_ledger" ("id" VARCHAR(64) NOT NULL, "digest" VARCHAR(64) NOT NULL, "position" INTEGER NOT NULL, "done" INTEGER NOT NULL, "format" INTEGER NOT NULL, "kind" VARCHAR(16) NOT NULL, "name" VARCHAR(765) NOT NULL, "written" INTEGER NOT NULL, "skipped" INTEGER NOT NULL, "rejected" INTEGER NOT NULL, "row_count" INTEGER NOT NULL, "rejects" TEXT, "returned" TEXT, "remarks" TEXT, "expires_at" INTEGER NOT NULL, PRIMARY KEY ("id"));
INSERT INTO "penstock_ledger" VALUES('d5b25d6b751775b7a01870c4280d072d34a74aa0fad8fd54943bd73226159be6','4c20b982-c8b1-4df0-81e1-12a429c66f2b',3,0,2,'queue','ffe8a2e3dc714371',0,0,0,0,NULL,NULL,NULL,253402300799999);
INSERT INTO "penstock_ledger" VALUES('9f0599a3b79472c0c13c51ccd246d184c6b73d5d4a1eecfe0cb48f68827b7c6e','e2630b07-b340-4c7b-95fe-08129e869dc8',1,0,2,'queue','22980f5292c78040',0,0,0,0,NULL,NULL,NULL,253402300799999);
CREATE TABLE t (id int unique, v text);
INSERT INTO "t" VALUES(2,'old');
INSERT INTO "t" VALUES(1,'done');
INSERT INTO "t" VALUES(4,'written');
CREATE INDEX "penstock_ledger_expires_at" ON "penstock_ledger" ("expires_at");
COMMIT;
