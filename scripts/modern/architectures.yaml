# The fields are those of `Architecture` in catalogue.py. `also` adds to the task's forms.
language:
  defaults: {forms: [torchscript, torchscript-int4], cache: true}
  models:
    llama:
      config: {num_key_value_heads: 2}
      also: [torchscript-fp16, torchscript-int8, torchscript-fused, torchscript-int4-fp16, dynamo, dynamo-int4, dynamo-fp16, dynamo-qdq,
             dynamo-opset23, dynamo-opset23-int4, dynamo-opset23-fp16, transformers-fused, transformers-fused-int4, genai, genai-int4]
    qwen2: {config: {num_key_value_heads: 2}, also: [torchscript-int8, torchscript-int4-fp16, genai-int4]}
    qwen3:
      config: {num_key_value_heads: 2}
      also: [torchscript-fp16, torchscript-fused, dynamo-opset23, dynamo-opset23-int4, transformers-fused, genai, genai-int4]
    mistral: {also: [torchscript-fp16, genai-int4]}
    gemma: {also: [genai-int4]}
    gemma2: {also: [torchscript-int8]}
    gemma3_text: {also: [torchscript-fp16, torchscript-int4-fp16, dynamo-opset23]}
    phi: {also: [torchscript-int8]}
    phi3: {config: {original_max_position_embeddings: 128}, also: [torchscript-fp16, torchscript-qdq, genai, genai-int4]}
    smollm3:
    granite: {also: [genai-int4]}
    olmo: {also: [genai-int4]}
    ernie4_5: {forms: [genai, genai-int4]}
    nemotron: {config: {num_key_value_heads: 2}}
    gpt2: {forms: [torchscript, torchscript-int8, torchscript-fp16, torchscript-fused]}
    olmo2:
    cohere2: {forms: [dynamo, dynamo-int4]}
    glm4: {forms: [dynamo, dynamo-int4]}
    exaone4:
    stablelm:
    starcoder2:
    falcon:
    gpt_neox:
    gptj: {config: {rotary_dim: 8}}
    gpt_bigcode:
    opt: {config: {word_embed_proj_dim: 64}}
    bloom:
    mpt:
    apertus: {forms: [dynamo, dynamo-int4]}
    # With experts
    mixtral: {also: [torchscript-fp16, dynamo]}
    qwen2_moe:
    qwen3_moe: {also: [torchscript-int8, transformers-fused]}
    olmoe:
    granitemoe:
    gpt_oss: {also: [dynamo]}
    glm4_moe: {config: {num_hidden_layers: 2, head_dim: 16}}
    deepseek_v3:
      config: {num_hidden_layers: 2, first_k_dense_replace: 1, n_group: 2, topk_group: 1, q_lora_rank: 32, kv_lora_rank: 32,
               qk_rope_head_dim: 16, qk_nope_head_dim: 16, qk_head_dim: 32, v_head_dim: 16}
      also: [dynamo]
    llama4_text: {config: {intermediate_size_mlp: 64, moe_layers: [0], num_experts_per_tok: 1}, forms: [dynamo, dynamo-int4]}
    # With convolutions or recurrent states
    lfm2:
      config: {num_hidden_layers: 2, layer_types: [conv, full_attention]}
      cache: false
      also: [transformers, genai, genai-int4]
    lfm2_moe:
      config: {num_hidden_layers: 2, num_dense_layers: 1, layer_types: [conv, full_attention]}
      cache: false
      also: [genai-int4]
    mamba: {cache: false, config: {time_step_rank: 4}, forms: [transformers, transformers-int4]}
    mamba2: {cache: false, config: {num_heads: 8, n_groups: 1, state_size: 16, chunk_size: 8}, forms: [dynamo, dynamo-int4]}
    rwkv: {cache: false, config: {num_hidden_layers: 2}}
    qwen3_5_text:
      config: {linear_num_key_heads: 2, linear_num_value_heads: 4, linear_key_head_dim: 16, linear_value_head_dim: 16}
      cache: false
      forms: [transformers-fused]

text:
  defaults: {forms: [torchscript, torchscript-int8]}
  models:
    bert:
      also: [torchscript-fp16, torchscript-qdq, torchscript-int4, torchscript-fused, torchscript-fused-fp16, dynamo, dynamo-fused,
             dynamo-int8, dynamo-opset23]
    modernbert: {also: [torchscript-fp16, torchscript-int4, dynamo, transformers-fused]}
    distilbert: {model: DistilBertForSequenceClassification, also: [torchscript-qdq, torchscript-fused]}
    xlm-roberta: {also: [torchscript-fp16, torchscript-fused]}
    deberta-v2: {config: {relative_attention: true, position_buckets: 16, pos_att_type: [c2p, p2c]}, also: [torchscript-fp16]}
    mpnet: {also: [torchscript-fp16]}
    albert: {model: AlbertForQuestionAnswering}
    electra: {model: ElectraForTokenClassification}
    mobilebert: {config: {true_hidden_size: 32, intra_bottleneck_size: 32, embedding_size: 32, num_feedforward_networks: 2}}
    roformer:
    convbert:
    nomic_bert:
    eurobert:
    esm: {config: {vocab_size: 33, pad_token_id: 1, mask_token_id: 32, position_embedding_type: rotary}}
    t5: {model: T5ForConditionalGeneration, also: [torchscript-fp16, torchscript-fused]}
    mt5: {model: MT5ForConditionalGeneration}
    bart: {model: BartForConditionalGeneration, also: [torchscript-fused]}
    marian: {model: MarianMTModel}
    m2m_100: {model: M2M100ForConditionalGeneration}

speech:
  defaults: {forms: [torchscript, torchscript-int8]}
  models:
    whisper:
      model: WhisperForConditionalGeneration
      config: {max_source_positions: 32, max_target_positions: 128}
      inputs: {input_features: [batch, 80, 64], decoder_input_ids: [batch, target], decoder_attention_mask: [batch, target]}
      also: [torchscript-fp16, torchscript-int4, torchscript-qdq, torchscript-fused, dynamo]
    moonshine:
      model: MoonshineForConditionalGeneration
      config: {encoder_num_key_value_heads: 4, decoder_num_key_value_heads: 4}
      inputs: {input_values: [batch, samples], decoder_input_ids: [batch, target], decoder_attention_mask: [batch, target]}
      forms: [dynamo, dynamo-int8, dynamo-int4]
    wav2vec2: {model: Wav2Vec2ForCTC, config: {num_conv_pos_embeddings: 16}, also: [torchscript-fp16, dynamo]}
    hubert: {config: {num_conv_pos_embeddings: 16}}
    wavlm: {config: {num_conv_pos_embeddings: 16}}
    data2vec-audio: {config: {num_conv_pos_embeddings: 2}}
    wav2vec2-conformer: {config: {num_conv_pos_embeddings: 16, position_embeddings_type: rotary}}
    wav2vec2-bert: {inputs: {input_features: [batch, frames, 160]}}
    parakeet_ctc:
      model: ParakeetForCTC
      config: {encoder_config: {subsampling_conv_channels: 16}}
      inputs: {input_features: [batch, frames, 80]}
    speech_to_text:
      config: {conv_channels: 32, max_source_positions: 128, max_target_positions: 128}
      inputs: {input_features: [batch, frames, 80], decoder_input_ids: [batch, target]}
    audio-spectrogram-transformer:
      config: {max_length: 64, num_mel_bins: 32}
      inputs: {input_values: [batch, 64, 32]}
    encodec:
      config: {num_filters: 4, codebook_size: 64, codebook_dim: 64, target_bandwidths: [12.0], num_lstm_layers: 1, upsampling_ratios: [8, 5]}
      inputs: {input_values: [batch, 1, 640]}
    dac:
      config: {encoder_hidden_size: 4, decoder_hidden_size: 16, downsampling_ratios: [2, 4], upsampling_ratios: [4, 2], hidden_size: 16,
               n_codebooks: 2, codebook_size: 64}
      inputs: {input_values: [batch, 1, 640]}
    mimi:
      config: {num_filters: 4, num_quantizers: 2, codebook_size: 32, codebook_dim: 16, vector_quantization_hidden_dimension: 16,
               upsample_groups: 64}
      inputs: {input_values: [batch, 1, 3840]}
      forms: [dynamo, dynamo-int8]
    hifigan:
      model: SpeechT5HifiGan
      config: {upsample_initial_channel: 32, upsample_rates: [4, 4], upsample_kernel_sizes: [8, 8], resblock_kernel_sizes: [3],
               resblock_dilation_sizes: [[1, 3]], initializer_range: 0.1}
      inputs: {spectrogram: [batch, frames, 80]}

vision:
  defaults: {forms: [torchscript, torchscript-fp16]}
  models:
    vit:
      model: ViTForImageClassification
      also: [torchscript-int8, torchscript-qdq, torchscript-int4, torchscript-fused, dynamo, dynamo-opset23]
    dinov2: {also: [torchscript-int8, torchscript-int4]}
    dinov3_vit: {also: [dynamo]}
    beit: {config: {use_relative_position_bias: true}}
    swin: {config: {embed_dim: 16, depths: [2, 1], num_heads: [2, 2], window_size: 4, out_features: null, out_indices: null}, also: [torchscript-int8]}
    swinv2: {config: {embed_dim: 16, depths: [2, 1], num_heads: [2, 2], window_size: 4, out_features: null, out_indices: null}}
    convnext: {also: [torchscript-qdq]}
    convnextv2: {also: [dynamo, torchscript-int8]}
    resnet: {model: ResNetForImageClassification, also: [torchscript-qdq, dynamo]}
    regnet: {config: {groups_width: 8}, forms: [torchscript, torchscript-qdq]}
    mobilenet_v2: {config: {depth_multiplier: 0.25, initializer_range: 0.3}, forms: [torchscript, torchscript-qdq]}
    efficientnet: {config: {width_coefficient: 0.25, depth_coefficient: 0.2, hidden_dim: 320, initializer_range: 0.3}, forms: [torchscript, torchscript-qdq]}
    mobilevitv2: {config: {width_multiplier: 0.25, n_attn_blocks: [1, 1, 1]}, forms: [dynamo, dynamo-fp16]}
    poolformer:
    focalnet: {config: {embed_dim: 16}}
    pvt_v2: {config: {num_attention_heads: [1, 2, 4, 4]}}
    hiera: {config: {embed_dim: 16, image_size: [64, 64]}}
    segformer:
      model: SegformerForSemanticSegmentation
      config: {num_attention_heads: [1, 2, 4, 4]}
      also: [torchscript-int8]
    glpn: {model: GLPNForDepthEstimation, config: {num_attention_heads: [1, 2, 4, 4], decoder_hidden_size: 16}}
    depth_anything:
      model: DepthAnythingForDepthEstimation
      config: {backbone_config: {num_hidden_layers: 2, out_indices: [1, 2]}, neck_hidden_sizes: [16, 16], reassemble_factors: [2, 1]}
      inputs: {pixel_values: [batch, 3, 56, 56]}
      also: [torchscript-int8]
    yolos: {model: YolosForObjectDetection, config: {image_size: [64, 64], num_detection_tokens: 8}}
    rt_detr:
      model: RTDetrForObjectDetection
      config: {encoder_in_channels: [16, 32, 32], decoder_in_channels: [64, 64, 64], num_queries: 8}
      forms: [torchscript, torchscript-int8]
    sam:
      config:
        vision_config: {output_channels: 64, num_pos_feats: 32, window_size: 2}
        prompt_encoder_config: {image_embedding_size: 4}
      inputs: {pixel_values: [batch, 3, 64, 64], input_points: [batch, 1, 2, 2], input_labels: [batch, 1, 2]}
    swin2sr:
      model: Swin2SRForImageSuperResolution
      config: {depths: [1], num_heads: [4], num_layers: 1, image_size: 16}
    videomae: {config: {num_frames: 4}, inputs: {pixel_values: [batch, 4, 3, 64, 64]}}
    timesformer: {config: {num_frames: 4}, inputs: {pixel_values: [batch, 4, 3, 64, 64]}}

multimodal:
  defaults: {forms: [torchscript, torchscript-int8]}
  models:
    clip: {also: [torchscript-fp16, torchscript-int4, torchscript-qdq, torchscript-fused, dynamo]}
    siglip: {also: [torchscript-fp16, torchscript-int4]}
    chinese_clip:
    blip: {model: BlipForImageTextRetrieval}
    owlv2: {model: Owlv2ForObjectDetection, inputs: {input_ids: [2, 7], pixel_values: [2, 3, 64, 64], attention_mask: [2, 7]}}
    clipseg: {model: CLIPSegForImageSegmentation, config: {extract_layers: [0], projection_dim: 64}}
    git: {model: GitForCausalLM}
    layoutlmv3:
      config: {coordinate_size: 8, shape_size: 16, input_size: 64, max_2d_position_embeddings: 1024}
      inputs: {input_ids: [batch, sequence], bbox: [batch, sequence, 4], pixel_values: [batch, 3, 64, 64]}
    # The image encoder with its projection; the decoder is one of the language models
    llava:
      <<: &images {method: get_image_features, inputs: {pixel_values: [1, 3, 64, 64]}, also: [torchscript-int4]}
      config: {vision_feature_layer: -1}
    gemma3: {<<: *images, config: {mm_tokens_per_image: 4}}
    paligemma: *images
    internvl: {<<: *images, config: {vision_config: {image_size: [64, 64], patch_size: [16, 16]}}}

diffusion:
  defaults: {forms: [torchscript, torchscript-fp16]}
  models:
    sd_unet:
      model: UNet2DConditionModel
      config: {block_out_channels: [32, 32], layers_per_block: 1, norm_num_groups: 8, cross_attention_dim: 32,
               down_block_types: [CrossAttnDownBlock2D, DownBlock2D], up_block_types: [UpBlock2D, UpBlock2D], mid_block_type: null}
      inputs: {sample: [batch, 4, 16, 16], timestep: [batch], encoder_hidden_states: [batch, sequence, 32]}
      also: [torchscript-qdq]
    sd_vae:
      model: AutoencoderKL
      config: {block_out_channels: [16, 16], norm_num_groups: 4, down_block_types: [DownEncoderBlock2D, DownEncoderBlock2D],
               up_block_types: [UpDecoderBlock2D, UpDecoderBlock2D]}
      inputs: {sample: [batch, 3, 32, 32]}
    taesd:
      model: AutoencoderTiny
      config: {encoder_block_out_channels: [16, 16], decoder_block_out_channels: [16, 16], num_encoder_blocks: [1, 1], num_decoder_blocks: [1, 1]}
      inputs: {sample: [batch, 3, 32, 32]}
    dit:
      model: DiTTransformer2DModel
      config: {num_layers: 1, num_attention_heads: 4, attention_head_dim: 16, sample_size: 8}
      inputs: {hidden_states: [batch, 4, 8, 8], timestep: [batch], class_labels: [batch]}
    pixart:
      model: PixArtTransformer2DModel
      config: {num_layers: 1, num_attention_heads: 4, attention_head_dim: 16, sample_size: 8, cross_attention_dim: 64, caption_channels: 32}
      inputs: {hidden_states: [batch, 4, 8, 8], encoder_hidden_states: [batch, sequence, 32], timestep: [batch]}
      forms: [dynamo, dynamo-fp16]
    sd3:
      model: SD3Transformer2DModel
      config: {num_layers: 2, num_attention_heads: 4, attention_head_dim: 16, sample_size: 8, joint_attention_dim: 32,
               caption_projection_dim: 64, pooled_projection_dim: 32, pos_embed_max_size: 4}
      inputs: {hidden_states: [batch, 16, 8, 8], encoder_hidden_states: [batch, sequence, 32], pooled_projections: [batch, 32], timestep: [batch]}
      also: [torchscript-int4]
    flux:
      model: FluxTransformer2DModel
      config: {num_layers: 1, num_single_layers: 1, num_attention_heads: 4, attention_head_dim: 16, in_channels: 16,
               joint_attention_dim: 32, pooled_projection_dim: 32, axes_dims_rope: [4, 6, 6]}
      inputs: {hidden_states: [batch, 16, 16], encoder_hidden_states: [batch, sequence, 32], pooled_projections: [batch, 32],
               timestep: [batch], img_ids: [16, 3], txt_ids: [sequence, 3]}
      forms: [dynamo, dynamo-int4, dynamo-fp16]
    sana:
      model: SanaTransformer2DModel
      config: {num_layers: 1, num_attention_heads: 4, attention_head_dim: 16, num_cross_attention_heads: 4, cross_attention_head_dim: 16,
               cross_attention_dim: 64, caption_channels: 32, sample_size: 8}
      inputs: {hidden_states: [batch, 32, 8, 8], encoder_hidden_states: [batch, sequence, 32], timestep: [batch]}
