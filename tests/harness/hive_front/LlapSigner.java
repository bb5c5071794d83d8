package org.apache.hadoop.hive.llap.security;

/** Hive's engine refers to this, and Spark's package leaves it out. */
public interface LlapSigner {
    interface Signable {}
}
