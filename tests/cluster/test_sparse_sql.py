def test_sparse_vectors_and_meanings_rank_by_exact_words_in_sql(sql, default_model, articles):
    texts = list(articles.values())
    meanings = default_model.meanings(default_model.encode_documents(texts))
    sparse = default_model.encode_sparse_documents(texts)
    [query_meaning] = default_model.meanings(default_model.encode_queries(["isopropyl"]))
    [query_sparse] = default_model.encode_sparse_queries(["isopropyl"])
    sql("CREATE TABLE hybrid (id text, meaning vector(256), keywords sparsevec(1000000000))")
    for id, meaning, keywords in zip(articles, meanings, sparse, strict=True):
        sql("INSERT INTO hybrid VALUES (%s, %s, %s)", (id, str(meaning.tolist()), keywords.to_pgvector()))
    rows = sql(
        "SELECT id, keywords <#> %(keywords)s FROM hybrid "
        "ORDER BY (meaning <#> %(meaning)s) + (keywords <#> %(keywords)s)",
        {"meaning": str(query_meaning.tolist()), "keywords": query_sparse.to_pgvector()},
    )
    assert rows[0][0] == "brakes-squeal"
    assert [id for id, product in rows if product] == ["brakes-squeal"]
